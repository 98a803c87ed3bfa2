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

# With neither a Secret nor an issuer, the daemon is its own certificate authority.
tls:
  # A kubernetes.io/tls Secret in the release's namespace, valid for sandboxclaim.NAMESPACE.svc.
  secretName: ""
  certManager:
    # Such as {name: internal, kind: ClusterIssuer}.
    issuerRef: {}
  # Further names for the certificate.
  extraNames: []

# The pod that does the file work in each namespace with storage, unless workspaceContent.existingClaim is set.
# It also takes a class's nodeSelector, tolerations, priorityClassName, imagePullSecrets, podLabels and podAnnotations.
volumeAgent:
  enabled: true
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {cpu: "2", memory: 256Mi}

# The pod through which a sandbox reaches the hosts of its Connections. It takes the same fields as volumeAgent.
egressProxy:
  enabled: true
  resources:
    requests: {cpu: 10m, memory: 16Mi}
    limits: {cpu: "1", memory: 64Mi}
  # For tests only: HOST=IP, which proxies dial with no check of the address.
  insecureTestHosts: []

# Enrolment, and Connections with a browserSession. It gives the daemon further rights on Secrets.
browserSessions:
  enabled: false
  # The pods that may open an enrolment's view. No namespace means the release's.
  viewers:
    - labels: {app.kubernetes.io/component: dashboard}
  # Of people's identity tokens, which the delegation keys verify. Empty means delegation.issuer.
  identityIssuer: ""
  # With no URL, the daemon is the store.
  store:
    # https://SERVICE.NAMESPACE.svc:PORT/PATH
    url: ""
    # A Secret in the release's namespace with grant.key, from `sandboxclaim token keygen`, and the store's ca.crt.
    secretName: ""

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

drain:
  # Whether `helm uninstall` drains first. With auto, `helm template` leaves the hook out.
  hook: auto
  # Under Helm's own five minutes, so that the hook can say what is left.
  timeout: 4m30s

# These two are for the Prometheus Operator.
metrics:
  serviceMonitor: false
  alerts: false
  labels: {}

sandbox:
  # A ClusterSandboxClass for AltairaLabs' CodeGen-Sandbox. All but enabled and name is its spec.
  codegenClass:
    enabled: true
    name: codegen-default
    # Build it from that commit, push it, and put its name here.
    image: codegen-sandbox:368b59a3
    args: ["-addr=:8080", "-workspace=/workspace"]
    # The image's own home belongs to another uid.
    env:
      - {name: HOME, value: /sandbox-cache}
      - {name: GOPATH, value: /sandbox-cache/go}
      - {name: GOCACHE, value: /sandbox-cache/go-build}
      - {name: GOMODCACHE, value: /sandbox-cache/go/pkg/mod}
    ports:
      - {name: mcp, port: 8080}
    filesystem:
      workspace: {mountPath: /workspace}
      scratch:
        - {name: cache, mountPath: /sandbox-cache, sizeLimit: 4Gi}
    resources:
      requests: {cpu: 50m, memory: 128Mi, ephemeral-storage: 256Mi}
      limits: {cpu: "1", memory: 1Gi, ephemeral-storage: 6Gi}
  # A ClusterSandboxClass for enrolments, made with browserSessions once it has an image.
  browserClass:
    # It has to meet the bridge's contract in docs/enrolment.md.
    image: ""
    # All but name is the rest of its spec.
    enrolment:
      name: browser-enrol
      args: [-interactive]
      env:
        - {name: HOME, value: /tmp}
      ports:
        - {name: view, port: 8080}
      view: {port: view}
      connections:
        - {role: browser, session: {}}
      enrolment:
        args:
          - -connection={{.Connection}}
          - -start-url={{.StartURL}}
          - -state-domains={{.StateDomains}}
          - -max-duration={{.MaxDuration}}
          - -state-endpoint={{.StateEndpoint}}
          - -state-token-file={{.TokenFile}}
      filesystem:
        readOnlyRoot: true
        # In memory, so that no cookie reaches the node's disk.
        scratch:
          - {name: tmp, mountPath: /tmp, sizeLimit: 512Mi, medium: Memory}
      resources:
        requests: {cpu: 250m, memory: 512Mi}
        limits: {cpu: "2", memory: 2Gi}
  # Where ToolRegistry codegen-sandbox goes, which must be beside its runtimes. Empty means the release's namespace.
  registryNamespaces: []
  # What that registry offers the model. It does not limit what the image can do.
  allowedTools: [Bash, BashOutput, Edit, Glob, Grep, KillShell, Read, Write, change_function_signature,
                 edit_function_body, find_definition, find_references, insert_after_method, last_test_failures,
                 rename_symbol, render_dot, render_mermaid, run_failing_tests, run_lint, run_script, run_tests,
                 run_typecheck, search_code, secret, secrets_available, snapshot_create, snapshot_diff, snapshot_list,
                 snapshot_restore, tests_covering, watch_process, watch_process_events]

# Empty means every namespace. Otherwise the daemon has rights in these alone, and they must exist.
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
