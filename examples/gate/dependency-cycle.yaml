# orders is admitted with a warning. billing is denied as dependency-cycle: neither could ever start.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  annotations:
    sluice.dev/after: deployment/billing
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      containers:
        - name: orders
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "3600"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
  annotations:
    sluice.dev/after: deployment/orders
spec:
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      containers:
        - name: billing
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "3600"]
