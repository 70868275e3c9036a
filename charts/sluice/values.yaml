# gate is the validating webhook and the audit: it has no CRD, every call fails open, and it changes no workload.
# full adds holds, locks, and the kinds Dataset, Operation, StatusCheck and PoolSet.
profile: gate
# An upgrade from full to gate stops unless this is true. With force, it also goes on while held Pods conflict, and starts them all.
downgrade: false

image:
  repository: sluice
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The mode of a namespace without the label sluice.dev/mode: disabled, warn, enforce or strict.
mode: enforce
# The levels of rules, as in {unschedulable: "off", reference-missing: deny}.
rules: {}
# Namespaces to leave alone, beside Kubernetes' own, cert-manager and the release's.
ignoredNamespaces: []
# More kinds to judge, as in [{kind: CloneSet.apps.kruise.io, resource: clonesets, paths: [spec.template]}].
workloadKinds: []
# How often the leader judges what is in the cluster, or 0 for never.
auditInterval: 5m
# How long a Pod may be unready, or a claim or an address pending, before it gets an Event.
patience: 5m
# Give new Deployments and StatefulSets a preferred anti-affinity. The default is true for full, and false for gate.
defaultSpread: null
# Check the keys of Secrets, and log in to registries with pull Secrets. Sluice may then read every Secret.
secrets: false
# Registries to ask about images, beside those from which a node has pulled, as in [registry.example.com, docker.io=mirror.example.com].
registries: []
# The CA certificates of registries, as PEM text, to trust beside the public ones.
registryCA: ""
# Judge the kinds of Fluid, Azure's operation-cache-controller, Doris, Chaos Mesh and cStor.
upstream: false
# Add a PodMonitor, its account and alert rules. They need the Prometheus Operator's CRDs.
alerts: false
# Labels for those two, by which your Prometheus selects them.
alertLabels: {}
# The hosts that a StatusCheck's url may name.
checkAllowHosts: []
extraArgs: []
# More variables, as in [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]. NO_PROXY must then cover the API server.
extraEnv: []

certManager:
  # An issuer of yours, as in {kind: ClusterIssuer, name: internal-ca}. It must put its CA into the Secret, as a CA issuer does.
  # Without one, the chart makes a CA of its own.
  issuerRef: {}

replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# The default prefers different nodes for the replicas.
topologySpreadConstraints: []
# A class of yours. Without one, the chart makes a class just below the system's own.
priorityClassName: ""
podLabels: {}
podAnnotations: {}
