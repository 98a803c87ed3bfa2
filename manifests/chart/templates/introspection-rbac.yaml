# Bind it to a gateway's ServiceAccount, which may then ask the daemon about a step's credential.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-introspect
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/v1/steps/introspect]
    verbs: [post]
