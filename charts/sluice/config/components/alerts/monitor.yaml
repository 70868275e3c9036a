apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sluice
  namespace: sluice-system
  labels:
    app.kubernetes.io/name: sluice
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true # or the namespace of a standing finding would be replaced by Sluice's own
