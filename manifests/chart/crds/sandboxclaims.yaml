apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxclaims.omnia.altairalabs.ai
spec:
  group: omnia.altairalabs.ai
  scope: Namespaced
  names:
    kind: SandboxClaim
    listKind: SandboxClaimList
    plural: sandboxclaims
    singular: sandboxclaim
    shortNames: [sbclaim]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Runtime, type: string, jsonPath: .spec.agentRuntimeRef.name}
        - {name: Session, type: string, jsonPath: .spec.sessionID}
        - {name: Handle, type: string, jsonPath: .spec.handle}
        - {name: Class, type: string, priority: 1, jsonPath: .spec.classRef.name}
        - {name: Target, type: string, priority: 1, jsonPath: .spec.targetPath}
        - {name: Version, type: string, priority: 1, jsonPath: .status.lastSyncedVersion}
        - {name: Used, type: date, jsonPath: .status.lastUsedAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: A request for one sandbox, which the class defines.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z][-a-z0-9]{0,54}$')
              message: >-
                metadata.name must start with a letter and hold at most 55 lower-case letters, digits and hyphens,
                because it names the sandbox's Service
          properties:
            spec:
              type: object
              # Both parts have one writer, and tracking each field's would double the stored object.
              x-kubernetes-map-type: atomic
              required: [classRef, sessionID]
              properties:
                agentRuntimeRef:
                  description: The runtime, in this namespace, that may reach the sandbox and whose limits apply.
                  type: object
                  required: [name]
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                classRef:
                  description: The class to build. Neither kind falls back to the other.
                  type: object
                  required: [name]
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                    kind:
                      type: string
                      enum: [SandboxClass, ClusterSandboxClass]
                      default: SandboxClass
                sessionID:
                  description: The conversation that the sandbox serves. A label value, never empty.
                  type: string
                  maxLength: 63
                  pattern: '^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
                handle:
                  description: The sandbox's identity within its session.
                  type: string
                  maxLength: 127
                  x-kubernetes-validations:
                    - rule: self.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?/[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
                      message: must be two DNS labels in the form sandbox/instance
                targetPath:
                  description: Where the work is promoted to, relative to the workspace's content.
                  type: string
                  maxLength: 512
                  x-kubernetes-validations:
                    - rule: "!self.matches('(^|/)[.]{0,2}(/|$)')"
                      message: must be a relative path with no empty, '.' or '..' segment
                    - rule: "!self.matches('^(sandboxes|sessions|skills|manifests)(/|$)')"
                      message: must lie outside the reserved directories sandboxes, sessions, skills and manifests
                    - rule: >-
                        self != 'arena' &&
                        !self.matches('^arena/(sources|repos|snapshots|deployed|template-sources|template-indexes)(/|$)')
                      message: must not reach or contain a reserved directory under arena
                    - rule: "!self.matches('(^|/)[.]arena(/|$)')"
                      message: must not have the segment .arena, which holds versions
                mounts:
                  description: The directory behind the sandbox's workspace. None means its own scratch directory.
                  type: array
                  maxItems: 1
                  items:
                    type: object
                    properties:
                      role:
                        description: scratch, session or a configured role. Empty means scratch.
                        type: string
                        default: scratch
                        maxLength: 63
                        pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$'
                      id:
                        description: Which directory of a configured role.
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                          - rule: "!(self in ['', '.', '..']) && !self.contains('/')"
                            message: must be one path segment, and not '.' or '..'
                      path:
                        description: What the role and id resolved to, relative to the workspace's content.
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                          - rule: "!self.matches('(^|/)[.]{0,2}(/|$)')"
                            message: must be a relative path with no empty, '.' or '..' segment
                      mustExist:
                        description: Fail instead of creating a missing directory.
                        type: boolean
                    x-kubernetes-validations:
                      - rule: self.role in ['', 'scratch', 'session'] || (has(self.id) && has(self.path))
                        message: a configured role needs id and path
                      - rule: self.role != 'session' || !has(self.id)
                        message: role session takes no id
                      - rule: "!(self.role in ['', 'scratch', 'session']) || !(has(self.path) || self.?mustExist.orValue(false))"
                        message: roles scratch and session take neither path nor mustExist
                mount:
                  description: Deprecated. One entry of mounts.
                  type: object
                  properties:
                    role:
                      description: scratch, session or a configured role. Empty means scratch.
                      type: string
                      default: scratch
                      maxLength: 63
                      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$'
                    id:
                      description: Which directory of a configured role.
                      type: string
                      maxLength: 253
                      x-kubernetes-validations:
                        - rule: "!(self in ['', '.', '..']) && !self.contains('/')"
                          message: must be one path segment, and not '.' or '..'
                    path:
                      description: What the role and id resolved to, relative to the workspace's content.
                      type: string
                      maxLength: 1024
                      x-kubernetes-validations:
                        - rule: "!self.matches('(^|/)[.]{0,2}(/|$)')"
                          message: must be a relative path with no empty, '.' or '..' segment
                    mustExist:
                      description: Fail instead of creating a missing directory.
                      type: boolean
                  x-kubernetes-validations:
                    - rule: self.role in ['', 'scratch', 'session'] || (has(self.id) && has(self.path))
                      message: a configured role needs id and path
                    - rule: self.role != 'session' || !has(self.id)
                      message: role session takes no id
                    - rule: "!(self.role in ['', 'scratch', 'session']) || !(has(self.path) || self.?mustExist.orValue(false))"
                      message: roles scratch and session take neither path nor mustExist
                connections:
                  description: The Connection bound to each role of the class.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [role]
                  items:
                    type: object
                    required: [role, name]
                    properties:
                      role: {type: string, minLength: 1, maxLength: 63}
                      name: {type: string, minLength: 1, maxLength: 253}
                requestedBy:
                  description: Whom the runtime says it acts for. Recorded, never verified.
                  type: object
                  properties:
                    subject: {type: string, maxLength: 253}
                    agent: {type: string, maxLength: 253}
                declaredBy:
                  description: The verified user who declared the mount.
                  type: string
                  maxLength: 256
                sandboxID:
                  description: The id of the warm spare that the claim takes. Only the daemon sets it.
                  type: string
                  maxLength: 63
                  pattern: '^[a-z0-9]+$'
                maxInstances:
                  description: How many instances of this sandbox the session may hold.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
                enrolment:
                  description: Makes this a sign-in sandbox for a person instead of an agent's.
                  type: object
                  required: [connection]
                  properties:
                    connection: {type: string, minLength: 1, maxLength: 253}
                    subject: {type: string, maxLength: 256}
                    maxDuration:
                      default: 15m
                      type: string
                      maxLength: 64
                      pattern: '^\+?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$'
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1m') && duration(self) <= duration('20m')
                          message: must be from 1m to 20m
              x-kubernetes-validations:
                - rule: has(self.agentRuntimeRef) != has(self.enrolment)
                  message: set exactly one of agentRuntimeRef and enrolment
                - rule: "!(has(self.mount) && has(self.mounts))"
                  message: set mounts or the deprecated mount, not both
                - rule: "!has(self.enrolment) || !(has(self.mounts) || has(self.mount) || has(self.targetPath))"
                  message: an enrolment takes no mounts, mount or targetPath
                # Every status write pays for these rules, and each look at a field is dear, so the usual case goes first.
                - rule: >-
                    self == oldSelf ||
                    has(self.agentRuntimeRef) == has(oldSelf.agentRuntimeRef) &&
                    (!has(self.agentRuntimeRef) || self.agentRuntimeRef == oldSelf.agentRuntimeRef) &&
                    has(self.classRef) == has(oldSelf.classRef) &&
                    (!has(self.classRef) || self.classRef == oldSelf.classRef) &&
                    has(self.sessionID) == has(oldSelf.sessionID) &&
                    (!has(self.sessionID) || self.sessionID == oldSelf.sessionID) &&
                    has(self.handle) == has(oldSelf.handle) &&
                    (!has(self.handle) || self.handle == oldSelf.handle) &&
                    has(self.sandboxID) == has(oldSelf.sandboxID) &&
                    (!has(self.sandboxID) || self.sandboxID == oldSelf.sandboxID) &&
                    has(self.targetPath) == has(oldSelf.targetPath) &&
                    (!has(self.targetPath) || self.targetPath == oldSelf.targetPath) &&
                    has(self.mounts) == has(oldSelf.mounts) &&
                    (!has(self.mounts) || self.mounts == oldSelf.mounts) &&
                    has(self.mount) == has(oldSelf.mount) &&
                    (!has(self.mount) || self.mount == oldSelf.mount) &&
                    has(self.connections) == has(oldSelf.connections) &&
                    (!has(self.connections) || self.connections == oldSelf.connections) &&
                    has(self.declaredBy) == has(oldSelf.declaredBy) &&
                    (!has(self.declaredBy) || self.declaredBy == oldSelf.declaredBy) &&
                    has(self.maxInstances) == has(oldSelf.maxInstances) &&
                    (!has(self.maxInstances) || self.maxInstances == oldSelf.maxInstances) &&
                    has(self.enrolment) == has(oldSelf.enrolment) &&
                    (!has(self.enrolment) || self.enrolment == oldSelf.enrolment)
                  messageExpression: >-
                    'make a new claim instead' +
                    (has(self.agentRuntimeRef) != has(oldSelf.agentRuntimeRef) ||
                    has(self.agentRuntimeRef) && self.agentRuntimeRef != oldSelf.agentRuntimeRef
                    ? '; agentRuntimeRef is immutable' : '') +
                    (has(self.classRef) != has(oldSelf.classRef) ||
                    has(self.classRef) && self.classRef != oldSelf.classRef
                    ? '; classRef is immutable' : '') +
                    (has(self.sessionID) != has(oldSelf.sessionID) ||
                    has(self.sessionID) && self.sessionID != oldSelf.sessionID
                    ? '; sessionID is immutable' : '') +
                    (has(self.handle) != has(oldSelf.handle) ||
                    has(self.handle) && self.handle != oldSelf.handle
                    ? '; handle is immutable' : '') +
                    (has(self.sandboxID) != has(oldSelf.sandboxID) ||
                    has(self.sandboxID) && self.sandboxID != oldSelf.sandboxID
                    ? '; sandboxID is immutable' : '') +
                    (has(self.targetPath) != has(oldSelf.targetPath) ||
                    has(self.targetPath) && self.targetPath != oldSelf.targetPath
                    ? '; targetPath is immutable' : '') +
                    (has(self.mounts) != has(oldSelf.mounts) ||
                    has(self.mounts) && self.mounts != oldSelf.mounts
                    ? '; mounts is immutable' : '') +
                    (has(self.mount) != has(oldSelf.mount) ||
                    has(self.mount) && self.mount != oldSelf.mount
                    ? '; mount is immutable' : '') +
                    (has(self.connections) != has(oldSelf.connections) ||
                    has(self.connections) && self.connections != oldSelf.connections
                    ? '; connections is immutable' : '') +
                    (has(self.declaredBy) != has(oldSelf.declaredBy) ||
                    has(self.declaredBy) && self.declaredBy != oldSelf.declaredBy
                    ? '; declaredBy is immutable' : '') +
                    (has(self.maxInstances) != has(oldSelf.maxInstances) ||
                    has(self.maxInstances) && self.maxInstances != oldSelf.maxInstances
                    ? '; maxInstances is immutable' : '') +
                    (has(self.enrolment) != has(oldSelf.enrolment) ||
                    has(self.enrolment) && self.enrolment != oldSelf.enrolment
                    ? '; enrolment is immutable' : '')
            status:
              type: object
              x-kubernetes-map-type: atomic
              properties:
                phase:
                  type: string
                  enum: [Pending, Queued, Bound, Completed, Failed]
                addresses:
                  description: While Bound, host:port for each port of the class, by name.
                  type: object
                  additionalProperties: {type: string}
                sandboxName:
                  description: The name of the Deployment, Service and NetworkPolicy.
                  type: string
                lastUsedAt:
                  description: The last recorded use. Idle time counts from here.
                  type: string
                  format: date-time
                touchIntervalSeconds:
                  description: How long after lastUsedAt a touch may have been accepted without being recorded.
                  type: integer
                  minimum: 0
                pinnedSpec:
                  description: The spec as it was first examined, in JSON. It stands if an edit gets past this schema.
                  type: string
                idleSince:
                  description: Where idle time counts from instead, if a change of phase has moved lastUsedAt since.
                  type: string
                  format: date-time
                releaseAt:
                  description: When the claim goes because its conversation ended.
                  type: string
                  format: date-time
                volumeSubPath:
                  description: The workspace's directory on the content volume.
                  type: string
                workspace:
                  description: The Workspace whose content volume that is.
                  type: string
                lastSyncedVersion:
                  description: The version that the work was last promoted to.
                  type: string
                lastSyncedAt: {type: string, format: date-time}
                syncError:
                  description: Why the latest promotion failed.
                  type: string
                viewAddress:
                  description: host:port of a Bound enrolment's live view.
                  type: string
                expiresAt:
                  description: When an enrolment ends unsaved.
                  type: string
                  format: date-time
                proxyIP:
                  description: The cluster IP of the claim's egress proxy.
                  type: string
                spentGrants:
                  description: The grants that the session store has honoured, until they expire.
                  type: array
                  items:
                    type: object
                    properties:
                      id: {type: string}
                      by: {type: string}
                      expiresAt: {type: string, format: date-time}
                conditions:
                  description: Ready holds the reason and message behind the phase.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", "Unknown"]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
