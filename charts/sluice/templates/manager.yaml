{{- $name := include "sluice.name" . }}
apiVersion: apps/v1
kind: Deployment
{{ include "sluice.metadata" (list . "") }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "sluice.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- with .Values.registryCA }}
      {{- $_ := set $annotations "checksum/registry-ca" (sha256sum .) }}
      {{- end }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ .Values.priorityClassName | default $name | quote }}
      terminationGracePeriodSeconds: 45
      {{- include "sluice.pod" . | nindent 6 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "sluice.selector" . | nindent 14 }}
        {{- end }}
      containers:
        - name: sluice
          {{- include "sluice.container" . | nindent 10 }}
          args:
            - --webhook-bind-address=:9443
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --cert-dir=/certs
            - --leader-elect
            - --report-owner={{ $name }}
            - --profile={{ .Values.profile }}
            - --default-mode={{ .Values.mode }}
            - --audit-interval={{ .Values.auditInterval }}
            {{- with .Values.patience }}
            - --patience={{ . }}
            {{- end }}
            {{- if kindIs "bool" .Values.defaultSpread }}
            - --default-spread={{ .Values.defaultSpread }}
            {{- end }}
            {{- if .Values.secrets }}
            - --watch-secrets
            {{- end }}
            {{- range .Values.registries }}
            - {{ print "--registry=" . | quote }}
            {{- end }}
            {{- if .Values.registryCA }}
            - --registry-ca=/registry-ca/ca.crt
            {{- end }}
            {{- range $rule, $level := .Values.rules }}
            - --rule={{ $rule }}={{ $level | default "off" }}
            {{- end }}
            {{- with include "sluice.ignored" . }}
            - --ignore-namespace={{ . }}
            {{- end }}
            {{- range .Values.workloadKinds }}
            - {{ print "--workload-kind=" .kind "=" (join "," .paths) | quote }}
            {{- end }}
            {{- with .Values.checkAllowHosts }}
            - {{ print "--check-allow-hosts=" (join "," .) | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: GOGC
              value: "50"
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: 9443
            - name: metrics
              containerPort: 8080
            - name: probes
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The API server keeps calling a stopping replica until its endpoint is withdrawn.
            preStop:
              sleep:
                seconds: 5
          volumeMounts:
            - name: certs
              mountPath: /certs
              readOnly: true
            {{- if .Values.registryCA }}
            - name: registry-ca
              mountPath: /registry-ca
              readOnly: true
            {{- end }}
      volumes:
        - name: certs
          secret:
            secretName: {{ $name }}-webhook-tls
{{- with .Values.registryCA }}
        - name: registry-ca
          configMap:
            name: {{ $name }}-registry-ca
---
apiVersion: v1
kind: ConfigMap
{{ include "sluice.metadata" (list $ "-registry-ca") }}
data:
  ca.crt: {{ quote . }}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "sluice.metadata" (list . "") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
{{- if not .Values.priorityClassName }}
{{- include "sluice.print" (list . "manager/priority_class.yaml") }}
{{- end }}
{{- include "sluice.print" (list . "manager/flow_control.yaml") }}
