# References that may be absent: optional ones, and volumes that no container mounts.
apiVersion: v1
kind: ConfigMap
metadata: {name: present}
data: {a: b}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "0 4 1 1 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: report
              image: app
              imagePullPolicy: Never
              envFrom:
                - configMapRef: {name: absent, optional: true}
              env:
                - name: A
                  valueFrom: {configMapKeyRef: {name: absent, key: a, optional: true}}
                - name: B
                  valueFrom: {configMapKeyRef: {name: present, key: absent, optional: true}}
              volumeMounts:
                - {name: optional, mountPath: /etc/optional}
                - {name: projected, mountPath: /etc/projected}
                - {name: secret, mountPath: /etc/tls}
          volumes:
            - {name: optional, configMap: {name: absent, optional: true}}
            - {name: projected, projected: {sources: [{configMap: {name: absent, optional: true}}, {configMap: {name: present}}]}}
            - {name: secret, secret: {secretName: absent, optional: true}}
            - {name: unmounted-config, configMap: {name: absent}}
            - {name: unmounted-secret, secret: {secretName: absent}}
