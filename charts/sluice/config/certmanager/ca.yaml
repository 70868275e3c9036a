# A CA of Sluice's own. Were the serving certificate self-signed, each renewal would change the
# caBundle, and calls would fail until the replicas had loaded the new one.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: sluice-self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: sluice-ca
spec:
  isCA: true
  commonName: sluice-ca
  secretName: sluice-ca
  duration: 87600h # ten years
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Never # so that the CA and its renewal vouch for the same certificates
  issuerRef:
    name: sluice-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: sluice-ca
spec:
  ca:
    secretName: sluice-ca
