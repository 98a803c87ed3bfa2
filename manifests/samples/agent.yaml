# One agent that may hold four web-server sandboxes, each with a workspace of its own and no way out.
apiVersion: v1
kind: Namespace
metadata:
  name: my-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Workspace
metadata: {name: team}
spec:
  namespace: {name: my-agents}
  storage: {enabled: true, size: 1Gi}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClass
metadata: {name: files, namespace: my-agents}
spec:
  image: busybox:1.37.0
  args: [httpd, -f, -p, "8080", -h, /workspace]
  ports:
    - {name: http, port: 8080}
  filesystem:
    workspace: {mountPath: /workspace}
    readOnlyRoot: true
    scratch:
      - {name: tmp, mountPath: /tmp, sizeLimit: 64Mi}
  resources:
    requests: {cpu: 10m, memory: 16Mi}
    limits: {cpu: 500m, memory: 64Mi, ephemeral-storage: 128Mi}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ToolRegistry
metadata: {name: tools, namespace: my-agents}
spec:
  sandboxes:
    - name: files
      class: {name: files}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: AgentRuntime
metadata: {name: my-agent, namespace: my-agents}
spec:
  toolRegistryRef: {name: tools}
  sandbox:
    enabled: true
    maxConcurrent: 4
    # The pods that may connect to this agent's sandboxes.
    clientSelector:
      matchLabels: {app: my-agent}
---
# The agent's pods run as this account. It needs no permissions.
apiVersion: v1
kind: ServiceAccount
metadata: {name: my-agent-facade, namespace: my-agents}
