---
# In the shape that Helm renders: source comments, empty documents, null fields and quoted scalars.
---
# Source: shop/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-shop
---
# Source: shop/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: release-shop
data:
  password: "c2FtcGxl"
---
# Source: shop/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: release-shop
data:
  LOG_LEVEL: "info"
  shop.conf: |-
    listen 8080
binaryData:
  logo.png: iVBORw0KGgo=
---
# Source: shop/templates/ingress.yaml
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: release-shop
  labels:
    helm.sh/chart: shop-1.2.3
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/version: "4.5"
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      annotations:
        checksum/config: 5f1c0de0
      labels:
        app.kubernetes.io/name: shop
    spec:
      serviceAccountName: release-shop
      securityContext:
        {}
      nodeSelector:
      containers:
        - name: shop
          image: "app:4.5"
          imagePullPolicy: Never
          envFrom:
            - configMapRef:
                name: release-shop
            - secretRef:
                name: release-shop
          env:
            - name: LEVEL
              valueFrom:
                configMapKeyRef:
                  name: release-shop
                  key: LOG_LEVEL
            - name: PASSWORD
              valueFrom:
                secretKeyRef:
                  name: release-shop
                  key: password
          volumeMounts:
            - name: empty-dir
              mountPath: /tmp
              subPath: tmp-dir
            - name: empty-dir
              mountPath: /opt/shop/conf/
              subPath: conf-dir
            - name: config
              mountPath: /opt/shop/conf/shop.conf
              subPath: shop.conf
            - name: config
              mountPath: /opt/shop/static/logo.png
              subPath: logo.png
            - name: data
              mountPath: /opt/shop/data
              subPath:
      volumes:
        - name: empty-dir
          emptyDir: {}
        - name: data
          emptyDir: {}
        - name: config
          configMap:
            name: release-shop
            defaultMode: 0644
---
# Source: shop/templates/hooks/migrate.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: release-shop-migrate
  annotations:
    "helm.sh/hook": post-install,pre-upgrade
spec:
  activeDeadlineSeconds: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: "app:4.5"
          imagePullPolicy: Never
