# Two pools: fe starts once meta is ready. Each listens on the port that its config file names.
apiVersion: v1
kind: ConfigMap
metadata:
  name: meta-conf
data:
  meta.conf: |
    # The Pods and the Services both take the port from here.
    rpc_port = 5001
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: fe-conf
data:
  fe.conf: |
    query_port = 9031
---
apiVersion: sluice.dev/v1alpha1
kind: PoolSet
metadata:
  name: store
spec:
  pools:
    - name: meta
      configMaps: [{name: meta-conf}]
      configFile: meta.conf
      ports: [{name: rpc, fromConfig: rpc_port, port: 5000}]
      template:
        spec:
          containers:
            - name: server
              image: busybox:latest
              imagePullPolicy: IfNotPresent
              command: [sh, -c]
              args:
                - |
                  trap exit TERM
                  mkdir -p /www && hostname >/www/index.html
                  httpd -f -h /www -p "$(sed -n 's/^rpc_port *= *//p' /etc/config/meta.conf)" &
                  wait
              readinessProbe: {httpGet: {port: rpc}, periodSeconds: 2}
    - name: fe
      replicas: 2
      after: [pool/meta]
      configMaps: [{name: fe-conf}]
      configFile: fe.conf
      ports: [{name: query, fromConfig: query_port, port: 9030}]
      template:
        spec:
          containers:
            - name: server
              image: busybox:latest
              imagePullPolicy: IfNotPresent
              command: [sh, -c]
              args:
                - |
                  trap exit TERM
                  mkdir -p /www && hostname >/www/index.html
                  httpd -f -h /www -p "$(sed -n 's/^query_port *= *//p' /etc/config/fe.conf)" &
                  wait
              readinessProbe: {httpGet: {port: query}, periodSeconds: 2}
