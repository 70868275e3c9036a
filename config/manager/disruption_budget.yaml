apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sluice
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # a broken replica must not block a drain
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
