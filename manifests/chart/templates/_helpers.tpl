{{- define "sandboxclaim.selector" -}}
app.kubernetes.io/name: sandboxclaim
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sandboxclaim.labels" -}}
{{ include "sandboxclaim.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sandboxclaim.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- /* Empty when the daemon makes its own certificate. */}}
{{- define "sandboxclaim.tlsSecret" -}}
{{ .Values.tls.secretName | default (ternary "sandboxclaim-tls" "" (not (empty .Values.tls.certManager.issuerRef))) }}
{{- end }}

{{- define "sandboxclaim.hostNames" -}}
{{- $service := printf "sandboxclaim.%s.svc" .Release.Namespace }}
{{- concat (list $service (printf "%s.cluster.local" $service)) .Values.tls.extraNames | toJson }}
{{- end }}

{{- define "sandboxclaim.hasVolumeAgents" -}}
{{ if and .Values.volumeAgent.enabled (not .Values.workspaceContent.existingClaim) }}yes{{ end }}
{{- end }}

{{- define "sandboxclaim.isSessionStore" -}}
{{ if and .Values.browserSessions.enabled (not .Values.browserSessions.store.url) }}yes{{ end }}
{{- end }}

{{- /* What the daemon's pods and the drain's share. Both meet the restricted Pod Security Standard. */}}
{{- define "sandboxclaim.pod" -}}
serviceAccountName: sandboxclaim
enableServiceLinks: false
# No fsGroup: the kubelet would change the owner of every file on the shared export.
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{- define "sandboxclaim.container" -}}
image: {{ include "sandboxclaim.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
