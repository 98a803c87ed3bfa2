# What every scenario starts from.
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Workspace
metadata: {name: ws}
spec: {namespace: {name: team}, storage: {enabled: true}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: workspace-team-content, namespace: team}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClass
metadata: {name: std, namespace: team}
spec:
  image: tools:1
  ports: [{name: mcp, port: 8080}]
  filesystem: {workspace: {mountPath: /workspace}}
  resources: {limits: {cpu: 1, memory: 512Mi}}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ToolRegistry
metadata: {name: tools, namespace: team}
spec:
  sandboxes:
    - {name: code, class: {name: std}}
    - {name: web, class: {name: std}, maxInstances: 3}
    - {name: proj, class: {name: std}, targetPath: projects/p}
    - {name: notes, class: {name: std}, workspace: session}
    - {name: edit, class: {name: editor}}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClass
metadata: {name: editor, namespace: team}
spec:
  image: tools:1
  trusted: true
  ports: [{name: mcp, port: 8080}]
  filesystem: {workspace: {mountPath: /workspace}}
  mounts: [{role: scratch}, {role: project}, {role: drafts}]
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: AgentRuntime
metadata: {name: agent, namespace: team}
spec:
  toolRegistryRef: {name: tools}
  sandbox: {enabled: true}
