# The Deployment's Pods are held until the Job of the same version has completed, in whatever order the two are applied.
# For the next release, change both versions, and replace the Job: its template is immutable.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  annotations:
    sluice.dev/after: job/shop-migrate@1.0.0
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: shop
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [httpd, -f, -p, "8080"]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shop-migrate
  labels:
    app.kubernetes.io/version: 1.0.0
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "echo migrating; sleep 10"]
