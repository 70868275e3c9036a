# The two writers take turns. The two readers wait for both, and then run side by side.
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata:
  name: sales
---
apiVersion: batch/v1
kind: Job
metadata:
  name: import
  annotations:
    sluice.dev/writes: sales
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: import
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "date; sleep 5; date"]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: enrich
  annotations:
    sluice.dev/writes: sales
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: enrich
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "date; sleep 5; date"]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  annotations:
    sluice.dev/reads: sales
    sluice.dev/after: job/import, job/enrich
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: report
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "date; sleep 5; date"]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: export
  annotations:
    sluice.dev/reads: sales
    sluice.dev/after: job/import, job/enrich
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: export
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [sh, -c, "date; sleep 5; date"]
