# A Job that starts only when the web server has answered /healthz twice in a row.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "mkdir -p /tmp/www && echo ok >/tmp/www/healthz && exec httpd -f -p 8080 -h /tmp/www"]
          ports:
            - {name: http, containerPort: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: sluice.dev/v1alpha1
kind: StatusCheck
metadata:
  name: web
spec:
  http: {service: web, port: http, path: /healthz}
  intervalSeconds: 2
  successThreshold: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: announce
  annotations:
    sluice.dev/after: statuscheck/web
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: announce
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [echo, the web server is up]
