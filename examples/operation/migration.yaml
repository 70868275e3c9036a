# A migration that starts when the API is healthy, and is aborted if the API stops answering while it runs.
# A change to jobTemplate, such as a new image tag, runs it again.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: api
        image: busybox:latest
        imagePullPolicy: IfNotPresent
        command: [sh, -c, "mkdir -p /tmp/www && echo ok > /tmp/www/healthz && exec httpd -f -p 8080 -h /tmp/www"]
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: api}
  ports:
  - {name: http, port: 80, targetPort: 8080}
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata:
  name: migrate
spec:
  after: [deployment/api]
  startingDeadlineSeconds: 600
  retries: 2
  checks:
  - name: before
    spec:
      http: {service: api, port: http, path: /healthz}
      intervalSeconds: 2
  - name: during
    onFailure: Abort
    spec:
      mode: Continuous
      http: {service: api, port: http, path: /healthz}
      intervalSeconds: 2
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: migrate
            image: busybox:latest
            imagePullPolicy: IfNotPresent
            command: [sh, -c, "echo migrating && sleep 5"]
