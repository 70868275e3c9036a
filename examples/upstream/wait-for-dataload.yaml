# A Job that starts only when Fluid has warmed its cache. It needs Fluid, and Sluice with COMPONENTS=upstream.
apiVersion: data.fluid.io/v1alpha1
kind: DataLoad
metadata:
  name: warm
  namespace: default
spec:
  dataset: {name: images, namespace: default}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
  annotations:
    sluice.dev/after: dataload.data.fluid.io/warm
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: busybox:latest
          imagePullPolicy: IfNotPresent
          command: [echo, the cache is warm]
