{{- /*
A webhook that the values turn off stays in its list, with no rules. cert-manager owns its caBundle, so a server-side apply
that dropped the entry could leave that field behind alone, which the API server refuses.
*/}}
{{- $gate := eq .Values.profile "gate" }}
{{- $ignored := include "sluice.ignored" . | splitList "," | compact }}
{{- $addedKinds := list }}
{{- range .Values.workloadKinds }}
{{- $addedKinds = append $addedKinds (dict "apiGroups" (list (splitn "." 2 .kind)._1) "apiVersions" (list "*")
  "resources" (list .resource) "operations" (list "CREATE" "UPDATE")) }}
{{- end }}

{{- range $configuration := include "sluice.objects" (list . "webhook/configurations.yaml") | fromJsonArray }}
{{- $validating := eq .kind "ValidatingWebhookConfiguration" }}
{{- $hooks := .webhooks }}

{{- $off := list }}
{{- if $gate }}
{{- range include "sluice.objects" (list $ "gate/shared/webhooks.yaml") | fromJsonArray }}
{{- range $patch := eq .kind $configuration.kind | ternary .webhooks list }}
{{- if hasKey $patch "$patch" }}
{{- $off = append $off $patch.name }}
{{- end }}
{{- range $hook := $hooks }}
{{- range $field, $value := eq $hook.name $patch.name | ternary (omit $patch "$patch") dict }}
{{- $_ := set $hook $field $value }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- if $validating }}
{{- $hooks = append $hooks (include "sluice.config" (list $ "components/upstream/webhook.yaml") | fromYamlArray | first).value }}
{{- if not $.Values.upstream }}
{{- $off = append $off "upstream.sluice.dev" }}
{{- end }}
{{- end }}

{{- /* The conditions of the other webhooks do not know where an added kind has its templates. */}}
{{- $changed := "oldObject == null || object.?spec != oldObject.?spec" }}
{{- if not $gate }}
{{- $changed = print $changed " || object.metadata.?annotations != oldObject.metadata.?annotations" }}
{{- end }}
{{- $added := first $hooks | deepCopy }}
{{- $_ := set $added "name" "added-kinds.sluice.dev" }}
{{- $_ := set $added "failurePolicy" "Ignore" }}
{{- $_ := set $added "matchConditions" (list (dict "name" "new-or-changed" "expression" $changed)) }}
{{- $_ := set $added "rules" $addedKinds }}
{{- $hooks = append $hooks $added }}

{{- range $hooks }}
{{- $excluded := first .namespaceSelector.matchExpressions }}
{{- $_ := set $excluded "values" (concat $excluded.values $ignored | uniq) }}
{{- if $gate }}
{{- $_ := set . "failurePolicy" "Ignore" }}
{{- end }}
{{- if and $.Values.secrets (eq .name "removals.sluice.dev") }}
{{- $_ := set (first .rules) "resources" (append (first .rules).resources "secrets") }}
{{- end }}
{{- /* Without the default anti-affinity, a new plain workload gets no patch. An update may still need its term back. */}}
{{- if and (not $validating) (eq .name "plain-workloads.sluice.dev") (eq (toJson $.Values.defaultSpread) "false") }}
{{- $_ := set (first .rules) "operations" (list "UPDATE") }}
{{- end }}
{{- if has .name $off }}
{{- $_ := set . "rules" list }}
{{- $_ := set . "matchConditions" list }}
{{- end }}
{{- end }}
{{- if or $validating (not $gate) $.Values.defaultSpread }}
---
{{ set $configuration "webhooks" $hooks | toYaml }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
{{ include "sluice.metadata" (list . "-webhook") }}
spec:
  selector: {{- include "sluice.selector" . | nindent 4 }}
  ports:
    - name: https
      port: 443
      targetPort: webhook
