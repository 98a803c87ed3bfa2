# Only the fields that sandboxclaim reads. The platform's own CRD, where it is installed, serves as well.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentruntimes.omnia.altairalabs.ai
spec:
  group: omnia.altairalabs.ai
  scope: Namespaced
  names:
    kind: AgentRuntime
    listKind: AgentRuntimeList
    plural: agentruntimes
    singular: agentruntime
    shortNames: [agent, ar]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Sandboxes, type: boolean, jsonPath: .spec.sandbox.enabled}
        - {name: Ceiling, type: integer, jsonPath: .spec.sandbox.maxConcurrent}
        - {name: Idle, type: string, jsonPath: .spec.sandbox.idleTimeout}
        - {name: Registry, type: string, jsonPath: .spec.toolRegistryRef.name}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: An agent, with the limits on its sandboxes.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                toolRegistryRef:
                  description: The registry that declares the agent's sandboxes.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [name]
                  properties:
                    name: {type: string, minLength: 1, maxLength: 253}
                    namespace: {type: string, maxLength: 63}
                podOverrides:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    serviceAccountName:
                      description: Who may call the Sandbox API. The default is the Workspace's, else the name plus -facade.
                      type: string
                      maxLength: 253
                sandbox:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    enabled: {type: boolean}
                    maxConcurrent:
                      description: Sandboxes at once. Further claims queue.
                      type: integer
                      format: int32
                      minimum: 1
                      maximum: 2147483647
                      default: 4
                    maxPerSession:
                      description: Live claims in one session. Further ones are refused.
                      type: integer
                      format: int32
                      minimum: 1
                      maximum: 2147483647
                      default: 2
                    idleTimeout:
                      description: How long an untouched sandbox lives.
                      default: 15m
                      type: string
                      maxLength: 64
                      pattern: '^\+?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$'
                      x-kubernetes-validations:
                        - rule: duration(self) > duration('0s')
                          message: must be above zero
                    releaseGrace:
                      description: How long a scratch sandbox outlives its conversation.
                      default: 2m
                      type: string
                      maxLength: 64
                      pattern: '^\+?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$'
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('0s')
                          message: must be a duration of at most 292 years
                    mountReleaseGrace:
                      description: The same, for a sandbox with any other mount.
                      default: 5m
                      type: string
                      maxLength: 64
                      pattern: '^\+?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$'
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('0s')
                          message: must be a duration of at most 292 years
                    clientSelector:
                      description: The pods that may reach the sandboxes, in place of the platform's agent labels.
                      type: object
                      properties:
                        matchLabels:
                          type: object
                          maxProperties: 32
                          additionalProperties:
                            {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'}
                          x-kubernetes-validations:
                            - rule: self.all(key, key.matches('^([-a-z0-9.]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                              message: each key must be a label's
                        matchExpressions:
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key:
                                type: string
                                maxLength: 317
                                pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values:
                                type: array
                                items: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'}
                            x-kubernetes-validations:
                              - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values; Exists and DoesNotExist take none
                      x-kubernetes-validations:
                        - rule: >-
                            (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                            (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                          message: must not be empty, which would admit every pod
                    connections:
                      description: Connections by role. They override the registry's.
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
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
