{{- /* The daemon trusts this policy only while it is unedited and has exactly the rules in policy/provenance.hpp. */}}
{{- define "sandboxclaim.claimPolicy" -}}
failurePolicy: Fail
matchConstraints:
  resourceRules:
    - apiGroups: [omnia.altairalabs.ai]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [sandboxclaims, sandboxclaims/status]
  {{- with .Values.watchNamespaces }}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ sortAlpha . | toJson }}}
  {{- end }}
matchConditions:
  - name: not-the-daemon
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:sandboxclaim'
validations:
  - expression: request.?subResource.orValue('') != 'status'
    reason: Forbidden
    message: only the sandboxclaim daemon may write a SandboxClaim's status
  - expression: request.operation == 'CREATE' || object.spec == oldObject.spec
    reason: Forbidden
    message: only the sandboxclaim daemon may change a SandboxClaim's spec
  - expression: >-
      request.operation != 'CREATE' ||
      (object.spec.?mounts.orValue([]) + [object.spec.?mount.orValue({})]).all(m, m.?role.orValue('') in ['', 'scratch'])
    reason: Forbidden
    message: only the sandboxclaim daemon may create a SandboxClaim that mounts anything but scratch
  - expression: request.operation != 'CREATE' || object.spec.?targetPath.orValue('') == ''
    reason: Forbidden
    message: only the sandboxclaim daemon may create a SandboxClaim with a targetPath
  - expression: request.operation != 'CREATE' || size(object.spec.?connections.orValue([])) == 0
    reason: Forbidden
    message: only the sandboxclaim daemon may create a SandboxClaim with connections
  - expression: request.operation != 'CREATE' || !has(object.spec.enrolment)
    reason: Forbidden
    message: only the sandboxclaim daemon may create an enrolment
  - expression: request.operation != 'CREATE' || object.spec.?sandboxID.orValue('') == ''
    reason: Forbidden
    message: only the sandboxclaim daemon may create a SandboxClaim that takes a spare
{{- end }}
{{- /* Other rules get another name, so an upgrade makes a new policy and never edits one. */}}
{{- $spec := include "sandboxclaim.claimPolicy" . }}
{{- $name := printf "%s-sandbox-claim-%s" .Release.Name (sha256sum $spec | trunc 8) }}
{{- $policies := dict $name $spec }}
{{- /* Until the new one is old enough to be trusted, an upgrade keeps those before it. */}}
{{- if .Release.IsUpgrade }}
{{- $live := (lookup "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "" "").items | default list }}
{{- $settled := false }}
{{- $earlier := dict }}
{{- range $live }}
{{- $owner := .metadata.annotations | default dict }}
{{- if eq .metadata.name $name }}
{{- $created := toDate "2006-01-02T15:04:05Z07:00" .metadata.creationTimestamp | unixEpoch }}
{{- $settled = gt (sub (unixEpoch now) $created) 600 }}
{{- else if and (hasPrefix (printf "%s-sandbox-claim" $.Release.Name) .metadata.name) (eq (get $owner "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- $_ := set $earlier .metadata.name (toYaml .spec) }}
{{- end }}
{{- end }}
{{- if not $settled }}
{{- $policies = merge $policies $earlier }}
{{- end }}
{{- end }}
{{- range $name, $spec := $policies }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
spec: {{- $spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
