# Joins the built-in view, edit and admin roles. Whoever can create a class picks the image, so tenants only read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels:
    {{- include "sandboxclaim.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [omnia.altairalabs.ai]
    resources: [connections, sandboxclaims, sandboxclasses]
    verbs: [get, list, watch]
---
# Joins the built-in edit and admin roles, whose holders could mount the content volume in a pod anyway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-versions
  labels:
    {{- include "sandboxclaim.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [omnia.altairalabs.ai]
    resources: [versionrequests]
    verbs: [create, delete]
{{- with .Values.proxySubjects }}
---
# Lets `sandboxclaim versions` reach the daemon through the API server. The daemon still authorises each call.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $.Release.Name }}-proxy
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:sandboxclaim:https"]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $.Release.Name }}-proxy
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $.Release.Name }}-proxy
subjects: {{- toYaml . | nindent 2 }}
{{- end }}
