# The Job is denied as dataset-locked. Remove manualLock, or name job/import in its except list, to let it in.
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata:
  name: ledger
spec:
  manualLock:
    reason: year-end audit
---
apiVersion: batch/v1
kind: Job
metadata:
  name: import
  annotations:
    sluice.dev/writes: ledger
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: import
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [echo, imported]
