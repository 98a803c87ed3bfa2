# The image's entrypoint is the sandboxclaim binary.
image:
  repository: sandboxclaim
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# 0 or 1. The daemon has no leader election, and two would each admit up to a runtime's ceiling.
replicas: 1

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
