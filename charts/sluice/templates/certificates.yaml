{{- /* Without a cluster, as in helm template, Helm knows of no kind at all. */}}
{{- if and (.Capabilities.APIVersions.Has "apps/v1/Deployment") (not (.Capabilities.APIVersions.Has "cert-manager.io/v1")) }}
{{- fail "Sluice needs cert-manager for its serving certificate: install cert-manager (https://cert-manager.io), then run this again" }}
{{- end }}
{{- $certificate := include "sluice.objects" (list . "certmanager/serving.yaml") | fromJsonArray | first }}
{{- with .Values.certManager.issuerRef }}
{{- $_ := set $certificate.spec "issuerRef" . }}
{{- else }}
{{- include "sluice.print" (list . "certmanager/ca.yaml") }}
{{- end }}
---
{{ toYaml $certificate }}
