{{- with .Values.tls.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: sandboxclaim
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
spec:
  secretName: {{ include "sandboxclaim.tlsSecret" $ | quote }}
  issuerRef: {{ toJson . }}
  dnsNames: {{ include "sandboxclaim.hostNames" $ }}
{{- end }}
