apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  database-url: postgres://db/shop
---
# Admitted with the warning reference-missing: the ConfigMap spells the key with a hyphen.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - name: worker
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sleep, "3600"]
          env:
            - name: DATABASE_URL
              valueFrom:
                configMapKeyRef: {name: settings, key: database_url}
