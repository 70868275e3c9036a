# Denied by container-broken: 512m is half a byte.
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
      containers:
        - name: api
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "3600"]
          resources:
            limits: {memory: 512m}
