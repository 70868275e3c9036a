{{- /*
Once the reconcilers are gone, nothing would lift their gates and finalizers, so a hook does. Its account exists only while it runs.
A rollback runs the hooks of the revision that it returns to, so the gate profile has one for every rollback. For an upgrade,
it has one only where the full profile has left its CRDs.
*/}}
{{- $full := eq .Values.profile "full" }}
{{- $hooks := "post-delete" }}
{{- if not $full }}
{{- $hooks = .Capabilities.APIVersions.Has "sluice.dev/v1alpha1" | ternary "post-rollback,post-upgrade" "post-rollback" }}
{{- end }}
{{- $name := print (include "sluice.name" .) "-clean-up" }}
{{- $labels := dict "app.kubernetes.io/name" "sluice-clean-up" "app.kubernetes.io/instance" .Release.Name }}
{{- $annotations := dict "helm.sh/hook" $hooks "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $clusterWide := dict "name" $name "labels" $labels "annotations" $annotations }}
{{- $namespaced := merge (dict "namespace" .Release.Namespace) $clusterWide }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $namespaced | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- toYaml $clusterWide | nindent 2 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods{{ if $full }}, services{{ end }}]
    verbs: [get, list, patch]
  {{- if $full }}
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, patch, delete] # Some clusters let only those who may delete an object change its owners.
  - apiGroups: [""]
    resources: [services]
    verbs: [delete]
  {{- end }}
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, patch]
  - apiGroups: [sluice.dev]
    resources: [datasets, operations, poolsets, statuschecks]
    verbs: [get, list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- toYaml $clusterWide | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- merge (dict "annotations" (dict "helm.sh/hook-weight" "1")) $namespaced | toYaml | nindent 2 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- merge $labels .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "sluice.pod" . | nindent 6 }}
      containers:
        - name: clean-up
          {{- include "sluice.container" . | nindent 10 }}
          args: [--clean-up={{ $full | ternary "uninstall" "downgrade" }}]
