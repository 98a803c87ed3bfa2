apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: versionrequests.omnia.altairalabs.ai
spec:
  group: omnia.altairalabs.ai
  scope: Namespaced
  names:
    kind: VersionRequest
    listKind: VersionRequestList
    plural: versionrequests
    singular: versionrequest
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Target, type: string, jsonPath: .spec.targetPath}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            Lets whoever created it read and change one target's versions, for six hours at most. Its name is the
            SHA-256 of a secret. `sandboxclaim versions` makes one for each run, and deletes it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [targetPath]
              properties:
                targetPath: {type: string, minLength: 1, maxLength: 512}
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: the spec is immutable
