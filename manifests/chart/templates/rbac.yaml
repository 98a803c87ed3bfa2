{{- define "sandboxclaim.namespacedRules" -}}
- apiGroups: [omnia.altairalabs.ai]
  resources: [agentruntimes, connections, sandboxclasses, toolregistries]
  verbs: [get, list, watch]
- apiGroups: [omnia.altairalabs.ai]
  resources: [sandboxclaims]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [omnia.altairalabs.ai]
  resources: [versionrequests]
  verbs: [get, list, watch, delete]
# An owner reference that blocks deletion needs update on the owner's finalizers.
- apiGroups: [omnia.altairalabs.ai]
  resources: [sandboxclaims/status, sandboxclaims/finalizers, agentruntimes/finalizers, toolregistries/status,
              sandboxclasses/status]
  verbs: [update]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [agents.x-k8s.io]
  resources: [sandboxes]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, watch, create]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events{{ if include "sandboxclaim.hasVolumeAgents" . }}, secrets{{ end }}]
  verbs: [create]
{{- if .Values.browserSessions.enabled }}
# For grants. The policy in browser-sessions.yaml keeps it to the daemon's own.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, delete]
{{- end }}
# To check a step's credential.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sandboxclaim
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-daemon
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
rules:
  - apiGroups: [omnia.altairalabs.ai]
    resources: [clustersandboxclasses, workspaces]
    verbs: [get, list, watch]
  - apiGroups: [omnia.altairalabs.ai]
    resources: [clustersandboxclasses/status]
    verbs: [update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      {{- range list "sandboxclaims" "sandboxclasses" "clustersandboxclasses" "versionrequests" "connections" }}
      - {{ . }}.omnia.altairalabs.ai
      {{- end }}
    verbs: [get]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- if not .Values.watchNamespaces }}
  {{- include "sandboxclaim.namespacedRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-daemon
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Name }}-daemon
subjects:
  - kind: ServiceAccount
    name: sandboxclaim
    namespace: {{ .Release.Namespace | quote }}
{{- range .Values.watchNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $.Release.Name }}-daemon
  namespace: {{ quote . }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
rules: {{- include "sandboxclaim.namespacedRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $.Release.Name }}-daemon
  namespace: {{ quote . }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $.Release.Name }}-daemon
subjects:
  - kind: ServiceAccount
    name: sandboxclaim
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-election
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [events, secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [sandboxclaim-authority]
    verbs: [get]
  {{- if include "sandboxclaim.isSessionStore" . }}
  # The stored sessions, and the shelves that own them.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, update, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, delete]
  {{- end }}
  {{- if .Values.browserSessions.enabled }}
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch]
  {{- end }}
  # The drain makes it the owner of its Lease.
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [sandboxclaim]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-election
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}-election
subjects:
  - kind: ServiceAccount
    name: sandboxclaim
    namespace: {{ .Release.Namespace | quote }}
