# Only the fields that sandboxclaim reads. The platform's own CRD, where it is installed, serves as well.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.omnia.altairalabs.ai
spec:
  group: omnia.altairalabs.ai
  scope: Cluster
  names:
    kind: Workspace
    listKind: WorkspaceList
    plural: workspaces
    singular: workspace
    shortNames: [ws]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Namespace, type: string, jsonPath: .spec.namespace.name}
        - {name: Storage, type: boolean, jsonPath: .spec.storage.enabled}
        - {name: Size, type: string, jsonPath: .spec.storage.size}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A namespace's owner, with its content volume.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                namespace:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [name]
                  properties:
                    name:
                      type: string
                      maxLength: 63
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                runtime:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    serviceAccountName:
                      description: Shared by the namespace's runtimes, which can then use each other's sandboxes.
                      type: string
                      maxLength: 253
                storage:
                  description: The content volume. Without this block there is none.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    enabled: {type: boolean, default: true}
                    storageClass: {type: string, maxLength: 253}
                    size:
                      anyOf: [{type: integer}, {type: string}]
                      x-kubernetes-int-or-string: true
                      default: 10Gi
                      pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                    accessModes:
                      type: array
                      default: [ReadWriteMany]
                      items:
                        type: string
                        enum: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]
                    existingClaim:
                      description: A PersistentVolumeClaim to use instead of creating one.
                      type: string
                      maxLength: 253
                sandboxMountRoles:
                  description: Mount roles of this workspace. They replace the daemon's of the same name.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name, path]
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                        x-kubernetes-validations:
                          - rule: "!(self in ['scratch', 'session'])"
                            message: scratch and session are built in
                      path:
                        description: Relative to the workspace's content, with one {id} segment and at most one {user}.
                        type: string
                        maxLength: 1024
                      mustExist: {type: boolean, default: true}
                      minRole:
                        type: string
                        enum: [viewer, editor, owner]
                        default: editor
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
