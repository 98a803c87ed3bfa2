openapi: 3.0.3
info:
  title: Sandbox API
  version: v1
  description: >-
    Gives an agent's conversation a locked-down Kubernetes pod. Every call is safe to repeat, at any replica.
    A request may hold no unknown field, and null stands for an absent one where the schema allows it.
    Later releases may add fields to replies, and reasons to refusals.
  license: {name: Apache-2.0}
servers:
  - url: https://sandboxclaim.{namespace}.svc:8443
    variables:
      namespace: {default: sandboxclaim-system, description: Where the chart is installed.}
security:
  - serviceAccount: []

paths:
  /v1/sandboxes/acquire:
    post:
      operationId: acquire
      summary: Find or create a session's sandbox
      description: >-
        Waits up to 2m45s for the claim to be Bound. The node may take a moment more to route its addresses.
        It renews a claim that exists, and cancels its release.
      parameters:
        - name: X-Omnia-Delegation
          in: header
          description: A JWT that names the user for whom a mount is declared, or whose browser session the sandbox has.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AcquireRequest"}
            example: {agentRuntime: my-agent, sessionId: chat-1, handle: code/default}
      responses:
        "200":
          description: The sandbox is ready.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Acquired"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "409": {$ref: "#/components/responses/Mismatch"}
        "410": {$ref: "#/components/responses/Ended"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/CannotBeGiven"}
        "429": {$ref: "#/components/responses/AtLimit"}
        "431": {$ref: "#/components/responses/TooLarge"}
        "502": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "504": {$ref: "#/components/responses/TimedOut"}

  /v1/sandboxes/{name}/touch:
    post:
      operationId: touch
      summary: Keep a sandbox alive
      description: Renews the claim, and cancels its release.
      parameters:
        - $ref: "#/components/parameters/name"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClaimRequest"}
            example: {agentRuntime: my-agent}
      responses:
        "204": {description: The claim is renewed.}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "410": {$ref: "#/components/responses/Ended"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/AtLimit"}
        "431": {$ref: "#/components/responses/TooLarge"}
        "502": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "504": {$ref: "#/components/responses/TimedOut"}

  /v1/sandboxes/{name}/sync:
    post:
      operationId: sync
      summary: Promote a sandbox's workspace to its target
      description: Answers once the version is on disk, or after 10m30s. The sandbox keeps running.
      parameters:
        - $ref: "#/components/parameters/name"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClaimRequest"}
            example: {agentRuntime: my-agent}
      responses:
        "200":
          description: The work is promoted.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Synced"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "409": {$ref: "#/components/responses/NotPromoted"}
        "410": {$ref: "#/components/responses/Ended"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/CannotBeGiven"}
        "429": {$ref: "#/components/responses/AtLimit"}
        "431": {$ref: "#/components/responses/TooLarge"}
        "502": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "504": {$ref: "#/components/responses/TimedOut"}

  /v1/sandboxes/release:
    post:
      operationId: release
      summary: End a session's sandboxes
      description: They go after their grace, which a repeat does not extend. Their work is promoted as they end.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ReleaseRequest"}
            example: {agentRuntime: my-agent, sessionId: chat-1}
      responses:
        "204": {description: "They are released, or there are none."}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/AtLimit"}
        "431": {$ref: "#/components/responses/TooLarge"}
        "502": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "504": {$ref: "#/components/responses/TimedOut"}

components:
  securitySchemes:
    serviceAccount:
      type: http
      scheme: bearer
      description: The runtime's ServiceAccount token, with audience omnia-sandbox-api. It decides the namespace.

  parameters:
    name:
      name: name
      in: path
      required: true
      description: The claim, as acquire named it.
      schema: {$ref: "#/components/schemas/ObjectName"}
      example: my-agent-sbx-x7k2p

  schemas:
    ObjectName:
      description: The name of a Kubernetes object.
      type: string
      maxLength: 253
      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$

    SessionId:
      description: A conversation.
      type: string
      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$

    Handle:
      description: An entry of the runtime's ToolRegistry and an instance of it, as in code/default.
      type: string
      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?/[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$

    AcquireRequest:
      type: object
      additionalProperties: false
      required: [agentRuntime, sessionId, handle]
      properties:
        agentRuntime: {$ref: "#/components/schemas/ObjectName"}
        sessionId: {$ref: "#/components/schemas/SessionId"}
        handle: {$ref: "#/components/schemas/Handle"}
        mustExist:
          description: Refuse with SandboxEnded rather than create a claim.
          type: boolean
          nullable: true
        requestedBy: {$ref: "#/components/schemas/Requester"}
        declaration: {$ref: "#/components/schemas/Declaration"}

    Requester:
      description: Recorded on the claim, and not verified. Each field has at most 253 bytes of UTF-8.
      type: object
      nullable: true
      additionalProperties: false
      properties:
        subject: {type: string, nullable: true, maxLength: 253}
        agent: {type: string, nullable: true, maxLength: 253}

    Declaration:
      description: What a new sandbox mounts.
      type: object
      nullable: true
      additionalProperties: false
      properties:
        mounts:
          type: array
          nullable: true
          maxItems: 1
          items: {$ref: "#/components/schemas/DeclaredMount"}
        replacesSession:
          description: A session whose claim for this handle ends, if the same user declared the same directory for it.
          type: string
          nullable: true
          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$

    DeclaredMount:
      type: object
      additionalProperties: false
      properties:
        role:
          description: scratch, which is the default; session; or a configured role.
          type: string
          nullable: true
          pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
        id:
          description: A configured role needs one path segment of at most 253 bytes. Role session takes none.
          type: string
          nullable: true
      # The rules for `id`, as what is refused: generators would turn a `oneOf` into three types.
      not:
        anyOf:
          - required: [role, id]
            properties:
              role: {enum: [session]}
              id: {type: string, minLength: 1}
          - required: [role]
            properties:
              role: {type: string, not: {enum: ["", scratch, session]}}
            not:
              required: [id]
              properties:
                id: {type: string, maxLength: 253, pattern: '^[^/\x00]+$', not: {enum: [., ..]}}

    Acquired:
      type: object
      required: [name, uid, created, addresses]
      properties:
        name: {$ref: "#/components/schemas/ObjectName"}
        uid:
          description: A change means a new sandbox, without the last one's scratch files.
          type: string
        created:
          description: Whether this call made the claim.
          type: boolean
        addresses:
          description: The host:port of each port of the class, by its name.
          type: object
          additionalProperties: {type: string}
        mount: {$ref: "#/components/schemas/Mount"}
        touchEverySeconds:
          description: How often to touch the sandbox while it is in use. Take 30 if it is absent.
          type: number
          format: double
          minimum: 0
          exclusiveMinimum: true

    Mount:
      description: What a sandbox mounts, unless that is scratch.
      type: object
      required: [role]
      properties:
        role: {type: string}
        id: {type: string}

    ClaimRequest:
      type: object
      additionalProperties: false
      required: [agentRuntime]
      properties:
        agentRuntime: {$ref: "#/components/schemas/ObjectName"}

    Synced:
      type: object
      required: [version]
      properties:
        version:
          description: The version that holds the work. It is empty if the tree always has been.
          type: string
        leftOut:
          description: The first 100 escaping links and special files, which no version holds.
          type: array
          items: {type: string}
        leftOutCount: {type: integer}

    ReleaseRequest:
      type: object
      additionalProperties: false
      required: [agentRuntime, sessionId]
      properties:
        agentRuntime: {$ref: "#/components/schemas/ObjectName"}
        sessionId: {$ref: "#/components/schemas/SessionId"}
        handle: {$ref: "#/components/schemas/Handle"}
        immediate:
          description: Give no grace.
          type: boolean
          nullable: true
        cancel:
          description: Withdraw an earlier release. Not together with immediate.
          type: boolean
          nullable: true
      not:
        required: [immediate, cancel]
        properties:
          immediate: {enum: [true]}
          cancel: {enum: [true]}

    Refusal:
      type: object
      required: [reason, message]
      properties:
        reason:
          description: A word for programs. The list is open, so treat an unknown one by its status.
          type: string
          minLength: 1
        message:
          description: The cause, for people.
          type: string
          minLength: 1
        version:
          description: With SyncConflict, the version that holds the work.
          type: string
        head:
          description: With SyncConflict, the version that stays HEAD.
          type: string
        leftOut:
          description: With SyncConflict, as in a sync that succeeds.
          type: array
          items: {type: string}
        leftOutCount: {type: integer}

  responses:
    Malformed:
      description: InvalidRequest.
      content: &refusal
        application/json:
          schema: {$ref: "#/components/schemas/Refusal"}
    Unauthenticated:
      description: Unauthenticated, InvalidDelegation, or ConnectionNeedsUser.
      headers:
        WWW-Authenticate:
          required: true
          schema: {type: string}
      content: *refusal
    Forbidden:
      description: The caller may not have this, as with WrongCaller, SandboxesDisabled or MountNotGranted.
      content: *refusal
    Unknown:
      description: UnknownSandbox. The registry lacks the sandbox, or the claim does not exist.
      content: *refusal
    Mismatch:
      description: DeclarationMismatch, when the handle's claim is not what is asked for, or SessionNotStored.
      content: *refusal
    NotPromoted:
      description: >-
        SyncConflict, when HEAD has moved and the work is stored beside it. NoWorkspace or NoTargetPath, when there is
        nothing to promote. SandboxNotBound, ProvenanceNotVerified, TreeTooLarge or SyncRefused, when it cannot be.
      content: *refusal
    Ended:
      description: SandboxEnded. The claim or its mount is over.
      content: *refusal
    TooLarge:
      description: RequestTooLarge past 64 KiB of body, or HeadersTooLarge past 32 KiB of headers.
      content: *refusal
    CannotBeGiven:
      description: The runtime, the mount or a Connection is not valid, as with InvalidRuntime or MountNotFound.
      content: *refusal
    AtLimit:
      description: TooManyRequests, which passes, so try again. MaxPerSession or MaxInstances, which need a release.
      content: *refusal
    Failed:
      description: SandboxFailed, or ObjectsRejected by the API server.
      content: *refusal
    Unavailable:
      description: Try again, whatever the reason, such as Unavailable, Draining or SyncFailed.
      content: *refusal
    TimedOut:
      description: Timeout, with the claim's phase and reason in the message, or QuotaExceeded.
      content: *refusal
