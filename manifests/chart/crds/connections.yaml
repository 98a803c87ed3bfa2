apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connections.omnia.altairalabs.ai
spec:
  group: omnia.altairalabs.ai
  scope: Namespaced
  names:
    kind: Connection
    listKind: ConnectionList
    plural: connections
    singular: connection
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Hosts, type: string, jsonPath: .spec.hosts}
        - {name: Secret, type: string, jsonPath: .spec.secret.name}
        - {name: Sign-in, type: string, jsonPath: .spec.browserSession.signInURL}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The hosts that a sandbox may reach through its proxy, and at most one credential for them.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [hosts]
              properties:
                hosts:
                  description: HOST, or *.DOMAIN, each with a :PORT unless it is 443 and 80.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: string
                    maxLength: 262
                    pattern: '^(\*\.)?[-A-Za-z0-9_.]+(:[0-9]{1,5})?$'
                secret:
                  description: One key of a Secret in this namespace.
                  type: object
                  required: [name, key]
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                    key: {type: string, maxLength: 253, pattern: '^[-._a-zA-Z0-9]+$'}
                    variable:
                      description: The environment variable that gets it.
                      type: string
                      maxLength: 253
                      pattern: '^[_a-zA-Z][_a-zA-Z0-9]*$'
                    file:
                      description: The file that gets it. A path that starts with ~/ is below the class's HOME.
                      type: string
                      maxLength: 1024
                      pattern: '^~?(/[^/:]+)+$'
                  x-kubernetes-validations:
                    - rule: has(self.variable) != has(self.file)
                      message: set exactly one of variable and file
                browserSession:
                  description: A signed-in browser's state, which an enrolment stores.
                  type: object
                  properties:
                    perUser:
                      description: Each user has a session of their own. With false, an owner stores one for everyone.
                      type: boolean
                      default: true
                    signInURL:
                      description: Where an enrolment starts. Without it, the first of signedOutURLs.
                      type: string
                      maxLength: 2048
                      pattern: '^https?://\S+$'
                    signedOutURLs:
                      description: A page under one of these shows that the session has ended.
                      type: array
                      maxItems: 16
                      items: {type: string, maxLength: 2048, pattern: '^https?://[^\s,]+$'}
                    enrolmentClass:
                      description: The class that enrolments run in. Without it, ClusterSandboxClass browser-enrol.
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
              x-kubernetes-validations:
                - rule: "!(has(self.secret) && has(self.browserSession))"
                  message: set secret or browserSession, not both
