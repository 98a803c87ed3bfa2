{{- define "sandboxclaim.selector" -}}
app.kubernetes.io/name: sandboxclaim
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sandboxclaim.labels" -}}
{{ include "sandboxclaim.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
