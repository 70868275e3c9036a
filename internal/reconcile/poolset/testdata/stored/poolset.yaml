# The input of objects.yaml. Never edit this file.
metadata: {name: db, namespace: ns, uid: db-uid}
spec:
  pools:
    - name: bare
      template: {spec: {containers: [{name: c, image: i}]}}
    - name: restarts
      replicas: 3
      restartOnConfigChange: true
      configMaps:
        - {name: conf}
        - {name: a.name.with.dots.that.is.too.long.to.be.the.name.of.a.volume.as.it.is, mountPath: /etc/more}
      ports:
        - {name: added, port: 9000}
        - {name: named, port: 9001, protocol: UDP}
        - {name: numbered, port: 9002}
        - {name: renamed, port: 9003}
        - {name: sidecar, port: 9004}
      volumeClaimTemplates:
        - metadata: {name: data, labels: {tier: fast}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      template:
        metadata:
          labels: {app: db}
          annotations: {note: "<a> & é", sluice.dev/writes: raw}
        spec:
          newer: 9007199254740993
          affinity:
            podAntiAffinity:
              preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone}}]
          initContainers:
            - {name: seed, image: i}
            - {name: proxy, image: i, restartPolicy: Always, ports: [{containerPort: 9004}]}
          containers:
            - name: c
              image: i
              resources: {requests: {cpu: 0.5, memory: 1024Mi}}
              ports: [{name: named}, {containerPort: 9002}, {name: own, containerPort: 9003}]
              volumeMounts: [{name: own, mountPath: /own}]
          volumes: [{name: own, configMap: {name: own}}]
    - name: keeps
      configMaps: [{name: conf}]
      template:
        metadata: {annotations: {sluice.dev/spread: "false"}}
        spec: {containers: [{name: c, image: i}]}
    - name: from-file
      replicas: 0
      configMaps: [{name: conf}]
      configFile: db.conf
      ports: [{name: query, fromConfig: query_port, port: 9030}]
      template: {spec: {containers: [{name: c, image: i, ports: [{name: query, containerPort: 1}]}]}}
    - name: own-config
      restartOnConfigChange: true
      template:
        spec:
          containers: [{name: c, image: i, volumeMounts: [{name: own, mountPath: /own}]}]
          volumes: [{name: own, configMap: {name: own}}]
