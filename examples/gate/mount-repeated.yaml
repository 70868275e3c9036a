# Denied as mount-repeated. Without Sluice this runs, and app.conf is not there: the second mount hides the first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-defaults
data:
  app.conf: "workers = 4"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-logging
data:
  logging.conf: "level = info"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
        - name: app
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "3600"]
          volumeMounts:
            - {name: defaults, mountPath: /etc/app}
            - {name: logging, mountPath: /etc/app/}
      volumes:
        - name: defaults
          configMap: {name: app-defaults}
        - name: logging
          configMap: {name: app-logging}
