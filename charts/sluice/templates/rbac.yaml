{{- $files := list "rbac/service_account.yaml" "rbac/reader_role.yaml" "rbac/leader_election_role.yaml" "rbac/view_role.yaml" }}
{{- if eq .Values.profile "full" }}
{{- $files = concat $files (list "rbac/reconciler_role.yaml" "rbac/edit_role.yaml") }}
{{- end }}
{{- if .Values.secrets }}
{{- $files = append $files "components/secrets/rbac.yaml" }}
{{- end }}
{{- if .Values.upstream }}
{{- $files = append $files "components/upstream/rbac.yaml" }}
{{- end }}
{{- range $files }}
{{- include "sluice.print" (list $ .) }}
{{- end }}

{{- /* Helm would send the binding before the policies. It keeps the order within a List, which follows all roles.
Only its linter needs the name. */}}
{{- $dryRun := include "sluice.objects" (list . "rbac/dry_run.yaml") | fromJsonArray }}
---
{{ first $dryRun | toYaml }}
---
{{ dict "apiVersion" "v1" "kind" "List" "metadata" (dict "name" "dry-run") "items" (rest $dryRun) | toYaml }}

{{- range include "sluice.objects" (list . "rbac/role.yaml") | fromJsonArray }}
{{- if eq .kind "ClusterRole" }}
{{- $role := . }}
{{- range .rules }}
{{- if has "clusterroles" .resources }}
{{- $_ := set . "resourceNames" (list $role.metadata.name) }}
{{- end }}
{{- end }}
{{- range $.Values.workloadKinds }}
{{- $rule := dict "apiGroups" (list (splitn "." 2 .kind)._1) "resources" (list .resource) "verbs" (list "get" "list" "watch") }}
{{- $_ := set $role "rules" (append $role.rules $rule) }}
{{- end }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
