apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: sluice-system
