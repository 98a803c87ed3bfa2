{{- /* `helm template` cannot look anything up. Its output must not hold the Job, which kubectl would run at once. */}}
{{- $hook := toString .Values.drain.hook }}
{{- if or (eq $hook "true") (and (eq $hook "auto") (lookup "v1" "Service" "default" "kubernetes")) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: sandboxclaim-drain
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 0
  # Its log lists any work that did not become HEAD.
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app.kubernetes.io/name: sandboxclaim-drain, sidecar.istio.io/inject: "false"}
    spec:
      {{- include "sandboxclaim.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: drain
          {{- include "sandboxclaim.container" . | nindent 10 }}
          args:
            - drain
            - --daemon-namespace={{ .Release.Namespace }}
            - --timeout={{ .Values.drain.timeout }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
{{- end }}
