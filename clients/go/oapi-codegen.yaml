# Paths are relative to the top of the repository.
package: sandboxclaim
generate:
  models: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  skip-prune: true
  overlay: {path: clients/go/overlay.yaml}
