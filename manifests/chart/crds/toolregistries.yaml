# Only the fields that sandboxclaim reads. The platform's own CRD, where it is installed, serves as well.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: toolregistries.omnia.altairalabs.ai
spec:
  group: omnia.altairalabs.ai
  scope: Namespaced
  names:
    kind: ToolRegistry
    listKind: ToolRegistryList
    plural: toolregistries
    singular: toolregistry
    shortNames: [tr]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Sandbox, type: string, jsonPath: '.spec.sandboxes[0].name'}
        - {name: Class, type: string, jsonPath: '.spec.sandboxes[0].class.name'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The sandboxes that an agent may ask for.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                sandboxes:
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name, class]
                    properties:
                      name:
                        description: The first segment of a handle.
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      class:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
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
                      maxInstances:
                        description: Instances in one session. It is 1 when unset or with a targetPath.
                        type: integer
                        format: int32
                        minimum: 1
                        maximum: 2147483647
                      workspace:
                        description: With session, a replacement sandbox finds the files of the last one.
                        type: string
                        enum: [scratch, session]
                      allocation:
                        description: With eager, the runtime acquires when a session opens.
                        type: string
                        enum: [lazy, eager]
                      connections:
                        description: The default Connection for each role.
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
                handlers:
                  description: Sources of tools. The daemon checks only the sandbox and port that each names.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name: {type: string}
                      sandbox:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name: {type: string, description: One of spec.sandboxes.}
                          port: {type: string, description: One of the ports of its class.}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
