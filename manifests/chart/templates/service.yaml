apiVersion: v1
kind: Service
metadata:
  name: sandboxclaim
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec:
  selector: {{- include "sandboxclaim.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 8443, targetPort: https}
    {{- if include "sandboxclaim.isSessionStore" . }}
    - {name: sessions, port: 8445, targetPort: 8445}
    {{- end }}
