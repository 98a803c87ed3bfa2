# A whole team: one agent that may hold four web-server sandboxes, each with a workspace of its own and no way out.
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
  # Any StorageClass can do this, and it keeps the team's sandboxes on one node. ReadWriteMany spreads them.
  storage: {enabled: true, size: 1Gi, accessModes: [ReadWriteOnce]}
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
---
# A stand-in for your agent: it asks for a sandbox, waits until it can connect, and prints its address.
apiVersion: batch/v1
kind: Job
metadata: {name: my-agent, namespace: my-agents}
spec:
  template:
    metadata:
      labels: {app: my-agent}
    spec:
      serviceAccountName: my-agent-facade
      automountServiceAccountToken: false
      restartPolicy: OnFailure
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: agent
          image: sandboxclaim:0.1.0
          args: [acquire, --session, chat-1, --port, http, files]
          env:
            - {name: SANDBOXCLAIM_URL, value: "https://sandboxclaim.sandboxclaim-system.svc:8443"}
            - {name: SANDBOXCLAIM_RUNTIME, value: my-agent}
            - {name: SANDBOXCLAIM_TOKEN_FILE, value: /sandboxclaim/token}
            - {name: SANDBOXCLAIM_CA_FILE, value: /sandboxclaim/ca.crt}
          volumeMounts:
            - {name: sandboxclaim, mountPath: /sandboxclaim, readOnly: true}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumes:
        - name: sandboxclaim
          projected:
            sources:
              - serviceAccountToken: {audience: omnia-sandbox-api, path: token}
              # The daemon publishes this in each runtime's namespace.
              - configMap: {name: sandboxclaim-ca}
---
# All that the agent may reach. Add its model provider here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: my-agent, namespace: my-agents}
spec:
  podSelector:
    matchLabels: {app: my-agent}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: sandboxclaim-system}}
          podSelector: {matchLabels: {app.kubernetes.io/name: sandboxclaim}}
      ports: [{port: 8443}]
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: sandbox, app.kubernetes.io/part-of: my-agent}}
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
