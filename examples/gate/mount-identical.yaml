# Refused by the API server before Sluice is asked. It compares only the strings: see mount-repeated.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
    - name: app
      image: busybox
      volumeMounts:
        - {name: defaults, mountPath: /etc/app}
        - {name: logging, mountPath: /etc/app}
  volumes:
    - name: defaults
      configMap: {name: app-defaults}
    - name: logging
      configMap: {name: app-logging}
