apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: sluice-webhook
spec:
  secretName: sluice-webhook-tls
  duration: 2160h # 90 days
  renewBefore: 720h
  dnsNames:
    - sluice-webhook.sluice-system.svc
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Always
  issuerRef:
    name: sluice-ca
