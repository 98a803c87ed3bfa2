{{- if .Values.metrics.serviceMonitor }}
apiVersion: v1
kind: Service
metadata:
  name: sandboxclaim-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "sandboxclaim.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sandboxclaim
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (include "sandboxclaim.labels" . | fromYaml) .Values.metrics.labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "sandboxclaim.selector" . | nindent 6 }}
  endpoints:
    # A series' namespace is the team's, not the daemon's.
    - {port: metrics, honorLabels: true}
{{- end }}
{{- if .Values.metrics.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sandboxclaim
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (include "sandboxclaim.labels" . | fromYaml) .Values.metrics.labels | toJson }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
