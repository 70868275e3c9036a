# Two writers of one Dataset. The second is held until the first has ended.
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata:
  name: reports
spec: {}
---
apiVersion: v1
kind: Pod
metadata:
  name: first
  annotations:
    sluice.dev/writes: reports
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      imagePullPolicy: IfNotPresent
      command: [sleep, "10"]
---
apiVersion: v1
kind: Pod
metadata:
  name: second
  annotations:
    sluice.dev/writes: reports
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      imagePullPolicy: IfNotPresent
      command: [sleep, "10"]
