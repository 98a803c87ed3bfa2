apiVersion: v2
name: sandboxclaim
description: Gives agents locked-down pods on request, through SandboxClaims and the Sandbox API.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
