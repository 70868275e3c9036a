# A load that writes a Dataset every night, and a report that follows each load and each change to its settings.
# To try it now: kubectl annotate operation/load sluice.dev/run="$(date +%s)" --overwrite
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata:
  name: sales
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: report-settings
data:
  CURRENCY: EUR
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata:
  name: load
spec:
  runPolicy: Cron
  schedule: "0 4 * * *"
  timeZone: Europe/Paris
  writes: [sales]
  startingDeadlineSeconds: 3600
  retries: 2
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: load
            image: busybox:latest
            imagePullPolicy: IfNotPresent
            command: [echo, loading]
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata:
  name: report
spec:
  runPolicy: OnEvent
  triggers: [dataset/sales, configmap/report-settings]
  reads: [sales]
  placement: {from: operation/load, policy: Prefer}
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: report
            image: busybox:latest
            imagePullPolicy: IfNotPresent
            command: [sh, -c, "echo reporting in $CURRENCY"]
            envFrom:
            - configMapRef: {name: report-settings}
