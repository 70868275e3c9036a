{{- /* These are templates, since Helm neither upgrades the CRDs of a crds folder nor leaves them out for a profile. */}}
{{- if eq .Values.profile "full" }}
{{- range $path, $_ := .Files.Glob "config/crd/bases/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
