# A preview environment for one pull request: the database is set up first, then the app.
# kubectl delete -f on this file tears the app down first, then the database.
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata:
  name: pr-42-db
spec:
  scope: pr-42
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: create
            image: busybox:latest
            imagePullPolicy: IfNotPresent
            command: [sh, -c, "echo creating the database of $OPERATION_ID"]
  teardownTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: drop
            image: busybox:latest
            imagePullPolicy: IfNotPresent
            command: [sh, -c, "echo dropping the database of $OPERATION_ID"]
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata:
  name: pr-42-app
spec:
  scope: pr-42
  after: [operation/db] # in this scope, pr-42-db
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: install
            image: busybox:latest
            imagePullPolicy: IfNotPresent
            command: [sh, -c, "echo installing $OPERATION_ID"]
  teardownTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: uninstall
            image: busybox:latest
            imagePullPolicy: IfNotPresent
            command: [sh, -c, "echo uninstalling $OPERATION_ID"]
