# Host paths where the runtime has mounts of its own, and Windows paths. No node has the label, so nothing is mounted.
apiVersion: v1
kind: ConfigMap
metadata: {name: agent}
data: {agent.conf: c}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: linux}
spec:
  selector: {matchLabels: {app: linux}}
  template:
    metadata: {labels: {app: linux}}
    spec:
      nodeSelector: {example.com/agent: "true"}
      containers:
        - name: agent
          image: app
          volumeMounts:
            - {name: dev, mountPath: /dev}
            - {name: proc, mountPath: /proc}
            - {name: sys, mountPath: /sys, readOnly: true}
            - {name: root, mountPath: /host, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: config, mountPath: /host/etc/agent.conf, subPath: agent.conf}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: dev, hostPath: {path: /dev}}
        - {name: proc, hostPath: {path: /proc}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: root, hostPath: {path: /}}
        - {name: shm, emptyDir: {medium: Memory}}
        - {name: config, configMap: {name: agent}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: windows}
spec:
  selector: {matchLabels: {app: windows}}
  template:
    metadata: {labels: {app: windows}}
    spec:
      os: {name: windows}
      nodeSelector: {example.com/agent: "true", kubernetes.io/os: windows}
      containers:
        - name: agent
          image: app
          volumeMounts:
            - {name: config, mountPath: 'C:\agent\config'}
            - {name: config, mountPath: 'C:\agent\config\extra.conf', subPath: agent.conf}
            - {name: logs, mountPath: 'D:'}
            - {name: pipe, mountPath: '\\.\pipe\agent'}
      volumes:
        - {name: config, configMap: {name: agent}}
        - {name: logs, emptyDir: {}}
        - {name: pipe, hostPath: {path: '\\.\pipe\agent'}}
