# The daemon reads a claim's status back as its own record, so nobody else may write it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}-claim-status
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [omnia.altairalabs.ai]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [sandboxclaims/status]
  validations:
    - expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:sandboxclaim'
      reason: Forbidden
      message: only the sandboxclaim daemon may write a SandboxClaim's status
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Release.Name }}-claim-status
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec:
  policyName: {{ .Release.Name }}-claim-status
  validationActions: [Deny]
