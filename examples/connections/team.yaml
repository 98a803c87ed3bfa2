# One sandbox with a token for a forge, and one that is signed in to a site as its user.
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Connection
metadata: {name: forge, namespace: my-agents}
spec:
  hosts: [git.example.com, "*.cdn.example.com"]
  secret: {name: forge, key: token, variable: GIT_TOKEN}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Connection
metadata: {name: mail, namespace: my-agents}
spec:
  hosts: [mail.example.org, login.example.org]
  browserSession:
    signedOutURLs: [https://login.example.org/]
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClass
metadata: {name: tools, namespace: my-agents}
spec:
  image: my-tools:1
  env: [{name: HOME, value: /home/agent}]
  ports: [{name: mcp, port: 8080}]
  resources: {limits: {cpu: "1", memory: 1Gi}}
  filesystem:
    scratch: [{name: home, mountPath: /home/agent, sizeLimit: 256Mi, medium: Memory}]
  connections:
    - role: git
    - role: browser
      session:
        stateFile: /home/agent/session.json
        args: ["-storage-state={{.StateFile}}"]
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ToolRegistry
metadata: {name: tools, namespace: my-agents}
spec:
  sandboxes:
    - {name: code, class: {name: tools}, connections: [{role: git, name: forge}]}
    - {name: mail, class: {name: tools}, connections: [{role: browser, name: mail}]}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: AgentRuntime
metadata: {name: my-agent, namespace: my-agents}
spec:
  toolRegistryRef: {name: tools}
  sandbox: {enabled: true}
---
# Delegation and identity tokens name it.
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Workspace
metadata: {name: team}
spec: {namespace: {name: my-agents}}
