apiVersion: v1
kind: LimitRange
metadata:
  name: team
spec:
  limits:
    - type: Container
      max: {cpu: "2"}
---
# Admitted with the warning pod-refused: the API server accepts this Deployment, and then refuses each of its Pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: search
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "3600"]
          resources:
            limits: {cpu: "4"}
