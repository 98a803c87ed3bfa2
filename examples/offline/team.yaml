# One agent whose sandboxes edit projects/site, two at a time, and may reach a package mirror and nothing else.
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Workspace
metadata: {name: team}
spec:
  namespace: {name: my-agents}
  storage: {enabled: true, size: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: mirror, namespace: my-agents}
spec:
  selector: {app: mirror}
  ports:
    - {port: 80, targetPort: 3141}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClass
metadata: {name: editor, namespace: my-agents}
spec:
  image: busybox:1.37.0
  args: [httpd, -f, -p, "8080", -h, /workspace]
  ports:
    - {name: http, port: 8080}
  filesystem:
    workspace: {mountPath: /workspace}
  resources:
    limits: {cpu: 1, memory: 64Mi}
  egress:
    allowedServices:
      - name: mirror
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ToolRegistry
metadata: {name: tools, namespace: my-agents}
spec:
  sandboxes:
    - name: site
      class: {name: editor}
      targetPath: projects/site
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: AgentRuntime
metadata: {name: my-agent, namespace: my-agents}
spec:
  toolRegistryRef: {name: tools}
  sandbox:
    enabled: true
    maxConcurrent: 2
    idleTimeout: 10m
    clientSelector:
      matchLabels: {app: my-agent}
