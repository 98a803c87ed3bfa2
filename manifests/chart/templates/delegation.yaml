{{- if and .Values.delegation.jwks .Values.delegation.jwksUrl }}
{{- fail "set delegation.jwks or delegation.jwksUrl, not both" }}
{{- end }}
{{- with .Values.delegation.jwks }}
{{- if regexMatch "\"d\"\\s*:" . }}
{{- fail "delegation.jwks holds a private key; give the public key set" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandboxclaim-delegation
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
data:
  jwks.json: {{ toJson . }}
{{- end }}
