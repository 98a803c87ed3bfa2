# Gives runtime my-agent a sandbox named code, whose work is promoted to projects/demo.
# Apply it in a namespace whose Workspace has storage.
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClass
metadata: {name: mcp}
spec:
  image: mcp-sandbox:0.1.0  # Put the name that you pushed it under.
  env:
    - {name: HOME, value: /tmp}
  ports:
    - {name: mcp, port: 8080}
  filesystem:
    workspace: {mountPath: /workspace}
    readOnlyRoot: true
    scratch:
      - {name: tmp, mountPath: /tmp, sizeLimit: 256Mi}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "1", memory: 512Mi, ephemeral-storage: 512Mi}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ToolRegistry
metadata: {name: tools}
spec:
  sandboxes:
    - name: code
      class: {name: mcp}
      targetPath: projects/demo
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: AgentRuntime
metadata: {name: my-agent}
spec:
  toolRegistryRef: {name: tools}
  sandbox:
    enabled: true
    # The pods that may connect to the sandbox.
    clientSelector:
      matchLabels: {app: my-agent}
---
# The agent's pod runs as this account. It needs no permissions.
apiVersion: v1
kind: ServiceAccount
metadata: {name: my-agent-facade}
