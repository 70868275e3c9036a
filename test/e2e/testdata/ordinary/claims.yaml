# Mounts under volumes of unknown content, and a volume that a claim template replaces.
apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data: {db.conf: c, db-0.conf: c}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shared}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - name: db
          image: app
          imagePullPolicy: Never
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/db}
            - {name: config, mountPath: /var/lib/db/db.conf, subPath: db.conf}
            - {name: config, mountPath: /etc/db/node.conf, subPathExpr: $(POD).conf}
            - {name: shared, mountPath: /shared, readOnly: true}
            - {name: config, mountPath: /shared/db.conf, subPath: db.conf}
            - {name: shared, mountPath: /backup, subPath: backup}
            - {name: config, mountPath: /backup/conf}
            - {name: logs, mountPath: /var/log/db, subPathExpr: $(POD)}
            - {name: config, mountPath: /var/log/db/conf}
      volumes:
        - {name: config, configMap: {name: db}}
        - {name: data, persistentVolumeClaim: {claimName: replaced-by-the-template}}
        - {name: shared, persistentVolumeClaim: {claimName: shared}}
        - {name: logs, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
