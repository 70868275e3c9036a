# Held until a ConfigMap named go-ahead exists.
apiVersion: v1
kind: Pod
metadata:
  name: patient
  annotations:
    sluice.dev/after: configmap/go-ahead
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      imagePullPolicy: IfNotPresent
      command: [sleep, "10"]
