apiVersion: v1
kind: Service
metadata:
  name: sluice-webhook
spec:
  selector:
    app.kubernetes.io/name: sluice
  ports:
    - name: https
      port: 443
      targetPort: webhook
