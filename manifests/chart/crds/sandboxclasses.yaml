# Everything under `versions` is the same in clustersandboxclasses.yaml; a test compares them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxclasses.omnia.altairalabs.ai
spec:
  group: omnia.altairalabs.ai
  scope: Namespaced
  names:
    kind: SandboxClass
    listKind: SandboxClassList
    plural: sandboxclasses
    singular: sandboxclass
    shortNames: [sbc]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Image, type: string, jsonPath: .spec.image}
        - {name: CPU, type: string, jsonPath: .spec.resources.limits.cpu}
        - {name: Memory, type: string, jsonPath: .spec.resources.limits.memory}
        - {name: Workspace, type: string, jsonPath: .spec.filesystem.workspace.mountPath}
        - {name: Ready, type: integer, jsonPath: .status.readySpares, description: Spares that are ready.}
        - {name: Wanted, type: integer, jsonPath: .status.wantedSpares, description: Spares that runtimes want.}
        - {name: Workload, type: string, priority: 1, jsonPath: .spec.workload}
        - {name: RuntimeClass, type: string, priority: 1, jsonPath: .spec.runtimeClassName}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, priority: 1, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          description: How to run a sandbox's image, and what the sandbox may reach.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image, ports]
              properties:
                image: {type: string, maxLength: 1024, pattern: '^\S+$'}
                imagePullPolicy:
                  type: string
                  enum: [Always, IfNotPresent, Never]
                  default: IfNotPresent
                imagePullSecrets:
                  description: Secrets in the claim's namespace.
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                args:
                  description: The image's arguments, passed literally.
                  type: array
                  maxItems: 64
                  items: {type: string}
                env:
                  description: Literal values only.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [name, value]
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: '^[-._a-zA-Z][-._a-zA-Z0-9]*$'
                        x-kubernetes-validations:
                          - rule: "!self.matches('^(?i)(http|https|all|no|ftp)_proxy$')"
                            message: proxy variables are reserved
                      value: {type: string}
                ports:
                  description: A bound claim has one address for each.
                  type: array
                  minItems: 1
                  maxItems: 8
                  items:
                    type: object
                    required: [name, port]
                    properties:
                      name:
                        type: string
                        maxLength: 15
                        x-kubernetes-validations:
                          - rule: self.matches('^[a-z0-9]+(-[a-z0-9]+)*$') && self.matches('[a-z]')
                            message: must be lower-case letters, digits and single inner hyphens, with at least one letter
                      port: {type: integer, format: int32, minimum: 1, maximum: 65535}
                  x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, a.name == b.name) && self.exists_one(b, a.port == b.port))
                      message: names and numbers must be unique
                    - rule: self == oldSelf
                      message: ports are immutable; create a new class
                readiness:
                  description: Probed every second. The default is a TCP dial of the first port.
                  type: object
                  properties:
                    port:
                      description: A number, or the name of one of ports.
                      x-kubernetes-int-or-string: true
                      minimum: 1
                      maximum: 65535
                      maxLength: 15
                    httpGet:
                      type: object
                      required: [path]
                      properties:
                        path: {type: string, maxLength: 1024, pattern: '^/'}
                filesystem:
                  type: object
                  properties:
                    workspace:
                      description: Mounts the claim's directory of the content volume.
                      type: object
                      required: [mountPath]
                      properties:
                        mountPath:
                          type: string
                          maxLength: 1024
                          x-kubernetes-validations:
                            - rule: self.matches('^(/[^/:]+)+/?$') && !self.matches('/[.]{1,2}(/|$)')
                              message: must be an absolute path below the root, with no ':' and no '.' or '..' segment
                    readOnlyRoot: {type: boolean, default: false}
                    scratch:
                      description: Volumes that are empty in each new pod.
                      type: array
                      maxItems: 8
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name, mountPath, sizeLimit]
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                          mountPath:
                            type: string
                            maxLength: 1024
                            x-kubernetes-validations:
                              - rule: self.matches('^(/[^/:]+)+/?$') && !self.matches('/[.]{1,2}(/|$)')
                                message: must be an absolute path below the root, with no ':' and no '.' or '..' segment
                          sizeLimit:
                            x-kubernetes-int-or-string: true
                            minimum: 0
                            maxLength: 64
                            pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                            x-kubernetes-validations:
                              - rule: "type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity('0'))"
                                message: must be above zero
                          medium:
                            description: Memory counts against the container's memory limit.
                            type: string
                            enum: [Disk, Memory]
                            default: Disk
                  x-kubernetes-validations:
                    - rule: >-
                        !has(self.scratch) || self.scratch.all(a, self.scratch.exists_one(b, a.mountPath == b.mountPath) &&
                        !(has(self.workspace) && self.workspace.mountPath == a.mountPath))
                      message: each mountPath must be unique
                resources:
                  description: Limits for cpu and memory are required unless the class is trusted.
                  type: object
                  properties:
                    requests:
                      type: object
                      maxProperties: 16
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        maxLength: 64
                        pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                    limits:
                      type: object
                      maxProperties: 16
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        maxLength: 64
                        pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                      x-kubernetes-validations:
                        # Kubernetes reads a limit of zero as no limit.
                        - rule: >-
                            self.all(name, !(name in ['cpu', 'memory']) ||
                            (type(self[name]) == int ? self[name] > 0 : quantity(self[name]).isGreaterThan(quantity('0'))))
                          message: cpu and memory must be above zero
                trusted:
                  description: Makes resources.limits optional, and changes nothing else.
                  type: boolean
                  default: false
                runtimeClassName: {type: string, maxLength: 253}
                priorityClassName: {type: string, maxLength: 253}
                nodeSelector:
                  type: object
                  additionalProperties: {type: string}
                tolerations:
                  type: array
                  items:
                    type: object
                    properties:
                      key: {type: string}
                      operator: {type: string}
                      value: {type: string}
                      effect: {type: string}
                      tolerationSeconds: {type: integer, format: int64}
                podLabels:
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    type: string
                    maxLength: 63
                    pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                  x-kubernetes-validations:
                    - rule: >-
                        self.all(key, key != 'pod-template-hash' &&
                        !key.matches('^app[.]kubernetes[.]io/(instance|component|part-of|managed-by)$') &&
                        !key.matches('^([^/]*[.])?omnia[.]altairalabs[.]ai/'))
                      message: must not set a reserved key, by which sandboxes and agents are selected
                    - rule: >-
                        self.all(key, !key.contains('inject') &&
                        !key.matches('^([^/]*[.])?(istio[.]io|linkerd[.]io|hashicorp[.]com|dapr[.]io|kuma[.]io)/') &&
                        !key.matches('^([^/]*[.])?(workload[.]identity|amazonaws[.]com)/'))
                      message: must not set a key that injects a sidecar or a credential
                    - rule: >-
                        self.all(key, !key.matches('^([^/]*[.])?(cni[.]cncf[.]io|projectcalico[.]org|cilium[.]io)/') &&
                        !key.matches('^([^/]*[.])?security[.](alpha|beta)[.]kubernetes[.]io/') &&
                        !key.matches('^(io[.]kubernetes|io[.]katacontainers|dev[.]gvisor)[.]'))
                      message: must not set a key that changes the pod's network, security profile or runtime
                podAnnotations:
                  type: object
                  maxProperties: 64
                  additionalProperties: {type: string}
                  x-kubernetes-validations:
                    - rule: >-
                        self.all(key, key != 'pod-template-hash' &&
                        !key.matches('^app[.]kubernetes[.]io/(instance|component|part-of|managed-by)$') &&
                        !key.matches('^([^/]*[.])?omnia[.]altairalabs[.]ai/'))
                      message: must not set a reserved key, by which sandboxes and agents are selected
                    - rule: >-
                        self.all(key, !key.contains('inject') &&
                        !key.matches('^([^/]*[.])?(istio[.]io|linkerd[.]io|hashicorp[.]com|dapr[.]io|kuma[.]io)/') &&
                        !key.matches('^([^/]*[.])?(workload[.]identity|amazonaws[.]com)/'))
                      message: must not set a key that injects a sidecar or a credential
                    - rule: >-
                        self.all(key, !key.matches('^([^/]*[.])?(cni[.]cncf[.]io|projectcalico[.]org|cilium[.]io)/') &&
                        !key.matches('^([^/]*[.])?security[.](alpha|beta)[.]kubernetes[.]io/') &&
                        !key.matches('^(io[.]kubernetes|io[.]katacontainers|dev[.]gvisor)[.]'))
                      message: must not set a key that changes the pod's network, security profile or runtime
                egress:
                  description: What the sandbox may reach. Without it nothing, not even DNS.
                  type: object
                  properties:
                    allowedServices:
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        required: [name]
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                          namespace:
                            description: The default is the claim's.
                            type: string
                            maxLength: 63
                            pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                          ports:
                            description: Ports of the Service. The default is all that it has.
                            type: array
                            maxItems: 64
                            items: {type: integer, format: int32, minimum: 1, maximum: 65535}
                    dns:
                      description: Opens the cluster's resolver, which is a channel out.
                      type: boolean
                      default: false
                    toleratedPolicies:
                      description: Other NetworkPolicies that may grant the sandbox traffic without failing its claim.
                      type: array
                      maxItems: 64
                      items:
                        type: string
                        maxLength: 253
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                mounts:
                  description: The roles that a claim may mount. The default is scratch alone.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [role]
                  items:
                    type: object
                    required: [role]
                    properties:
                      role:
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                        x-kubernetes-validations:
                          - rule: self != 'session'
                            message: a session workspace uses the role scratch
                      access:
                        type: string
                        enum: [ReadWrite, ReadOnly]
                        default: ReadWrite
                connections:
                  description: The roles that Connections can be bound to.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [role]
                  items:
                    type: object
                    required: [role]
                    properties:
                      role: {type: string, minLength: 1, maxLength: 63}
                      required: {type: boolean}
                      session:
                        description: How a stored browser session reaches the image.
                        type: object
                        properties:
                          stateFile:
                            type: string
                            maxLength: 1024
                            x-kubernetes-validations:
                              - rule: self.matches('^(/[^/:]+)+/?$') && !self.matches('/[.]{1,2}(/|$)')
                                message: must be an absolute path below the root, with no ':' and no '.' or '..' segment
                          args:
                            type: array
                            maxItems: 32
                            items: {type: string}
                view:
                  description: The port, by name, that serves a live view.
                  type: object
                  required: [port]
                  properties:
                    port: {type: string, maxLength: 15}
                enrolment:
                  description: Lets the class run enrolments.
                  type: object
                  required: [args]
                  properties:
                    args:
                      description: Templates, appended to the class's args.
                      type: array
                      minItems: 1
                      maxItems: 32
                      items: {type: string}
                workload:
                  description: What runs the sandbox's pod.
                  type: string
                  enum: [Deployment, Pod, Sandbox]
                  default: Deployment
                warm:
                  type: object
                  properties:
                    spares:
                      description: Sandboxes to start ahead of their claims, for each runtime that declares the class.
                      type: integer
                      format: int32
                      minimum: 0
                      maximum: 2147483647
                      default: 0
              x-kubernetes-validations:
                - rule: >-
                    self.trusted || (has(self.resources) && has(self.resources.limits) &&
                    'cpu' in self.resources.limits && 'memory' in self.resources.limits)
                  message: resources.limits must set both cpu and memory unless the class is trusted
                - rule: self.?filesystem.?workspace.hasValue() == oldSelf.?filesystem.?workspace.hasValue()
                  message: filesystem.workspace cannot be added or removed; create a new class
                - rule: >-
                    !has(self.readiness) || !has(self.readiness.port) || type(self.readiness.port) == int ||
                    self.ports.exists(p, p.name == self.readiness.port)
                  message: readiness.port must be a number or the name of one of ports
                - rule: "!has(self.view) || self.ports.exists(p, p.name == self.view.port)"
                  message: view.port must be the name of one of ports
                - rule: "!has(self.enrolment) || has(self.view)"
                  message: enrolment needs view
                - rule: >-
                    !has(self.connections) || self.connections.all(c, !has(c.session) || !has(c.session.stateFile) ||
                    (has(self.filesystem) && has(self.filesystem.scratch) && self.filesystem.scratch.exists(s,
                    c.session.stateFile.startsWith(s.mountPath + (s.mountPath.endsWith('/') ? '' : '/')))))
                  message: session.stateFile must lie under one of filesystem.scratch
            status:
              description: The warm spares of all runtimes together.
              type: object
              properties:
                wantedSpares: {type: integer, format: int64}
                readySpares: {type: integer, format: int64}
                message:
                  description: Why there will be fewer than are wanted.
                  type: string
