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
    resources: [agentruntimes, clustersandboxclasses, sandboxclasses, toolregistries, workspaces]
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
                sandboxclasses/status, clustersandboxclasses/status]
    verbs: [update]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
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
    resources: [events]
    verbs: [create]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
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
---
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
    resources: [sandboxclaims, sandboxclasses]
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
