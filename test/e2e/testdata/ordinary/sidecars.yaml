# Init, sidecar and ordinary containers that use one path for different volumes, projected volumes and renamed items.
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {app.conf: a, proxy.conf: p}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
data: {extra.conf: e, app.conf: other}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      initContainers:
        - name: prepare
          image: app
          imagePullPolicy: Never
          volumeMounts:
            - {name: work, mountPath: /etc/app}
        - name: proxy
          image: app
          imagePullPolicy: Never
          restartPolicy: Always
          volumeMounts:
            - {name: renamed, mountPath: /etc/app/main.conf, subPath: proxy/main.conf}
            - {name: renamed, mountPath: /etc/app/conf.d, subPath: proxy}
      containers:
        - name: app
          image: app
          imagePullPolicy: Never
          volumeMounts:
            - {name: merged, mountPath: /etc/app}
            # Read-only here, but the init container mounts it writable.
            - {name: work, mountPath: /srv, readOnly: true}
            - {name: renamed, mountPath: /srv/conf}
            # A volume of one's own at the service account's path.
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - {name: work, emptyDir: {}}
        - name: renamed
          configMap: {name: app, items: [{key: proxy.conf, path: proxy/main.conf}]}
        - name: merged
          projected:
            sources:
              - configMap: {name: app}
              - configMap: {name: extra, items: [{key: extra.conf, path: extra.conf}, {key: app.conf, path: override/app.conf}]}
              - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
