# Admitted with the warning dependency-missing. Its Pods wait until a Job named migrate is complete.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    sluice.dev/after: job/migrate
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "3600"]
