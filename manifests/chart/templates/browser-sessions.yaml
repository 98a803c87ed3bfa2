{{- if .Values.browserSessions.enabled }}
# A role cannot name Secrets by their label, so this narrows the daemon's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}-own-secrets
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [secrets]
  matchConditions:
    - name: the-daemon
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:sandboxclaim'
  validations:
    - expression: >-
        [object, oldObject].all(secret, secret == null ||
        (secret.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'sandboxclaim' &&
        secret.type in ['Opaque', 'kubernetes.io/tls']))
      reason: Forbidden
      message: the sandboxclaim daemon may write and delete only its own Secrets
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Release.Name }}-own-secrets
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec:
  policyName: {{ .Release.Name }}-own-secrets
  validationActions: [Deny]
{{- with .Values.sandbox.browserClass }}
{{- if .image }}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ClusterSandboxClass
metadata:
  name: {{ .enrolment.name | quote }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
spec: {{- merge (omit .enrolment "name") (dict "image" .image) | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
