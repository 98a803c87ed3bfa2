{{- $class := .Values.sandbox.codegenClass }}
{{- if $class.enabled }}
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ClusterSandboxClass
metadata:
  name: {{ $class.name | quote }}
  labels: {{- include "sandboxclaim.labels" . | nindent 4 }}
spec: {{- omit $class "enabled" "name" | toYaml | nindent 2 }}
{{- range .Values.sandbox.registryNamespaces | default (list .Release.Namespace) }}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ToolRegistry
metadata:
  name: codegen-sandbox
  namespace: {{ quote . }}
  labels: {{- include "sandboxclaim.labels" $ | nindent 4 }}
spec:
  sandboxes:
    - name: codegen
      class: {name: {{ $class.name | quote }}, kind: ClusterSandboxClass}
  handlers:
    - name: codegen
      type: mcp
      sandbox: {name: codegen, port: mcp}
      # A shell command may take ten minutes.
      timeout: 630s
      mcpConfig:
        transport: sse
        endpoint: /sse
        toolFilter:
          allowlist: {{ toJson $.Values.sandbox.allowedTools }}
{{- end }}
{{- end }}
