# The image's entrypoint is the sandboxclaim binary.
image:
  repository: sandboxclaim
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Every replica serves the API, and the leader admits.
replicas: 2
# Only a single replica may go without.
leaderElection: true

tls:
  # A kubernetes.io/tls Secret in the release's namespace, valid for sandboxclaim.NAMESPACE.svc.
  secretName: sandboxclaim-tls

workspaceContent:
  # A PersistentVolumeClaim in the release's namespace, on the export that is behind every content volume.
  existingClaim: ""
  # Each content volume is already rooted at WORKSPACE/NAMESPACE.
  scoped: false
  # Create a namespace's content PersistentVolumeClaim when its Workspace has storage.
  createClaims: true
  # How long a scratch directory outlives its claim.
  scratchRetention: 168h
  # The same for a session workspace. Empty means for good.
  sessionRetention: ""

operator:
  sandboxAPI:
    # What a user may have a sandbox mount. A Workspace's sandboxMountRoles replace these by name.
    mountRoles:
      - name: project
        path: "arena/workspaces/{id}/{user}"
        mustExist: true
        minRole: editor
    # How long a new admission policy takes to be trusted.
    claimPolicyGrace: 60s

# The keys that verify delegation tokens. With neither, no mount can be declared.
delegation:
  # A JSON Web Key Set, as `sandboxclaim token keygen` writes it.
  jwks: ""
  jwksUrl: ""
  issuer: sandboxclaim

# Who may reach the daemon through the API server, as `sandboxclaim versions` does.
proxySubjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}

# Further flags of `sandboxclaim serve`.
extraArgs: []

# Empty means every namespace.
watchNamespaces: []
# Other namespaces whose Services a namespaced SandboxClass may open.
allowEgressNamespaces: []

logLevel: info # debug, info, warning or error

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: []
priorityClassName: ""
