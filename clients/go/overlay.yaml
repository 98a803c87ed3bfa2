overlay: 1.0.0
info: {title: The Sandbox API as Go types, version: v1}
actions:
  - description: Each of these would only give a schema another name.
    target: $.paths.*
    remove: true
  - target: $.components.responses
    remove: true
  - target: $.components.parameters
    remove: true
  - description: >-
      A zero value means what absence does. A reference stays a pointer, so that an empty handle is refused, and
      does not release the whole session.
    target: $.components.schemas.*.properties[?(@.type)]
    update: {x-go-type-skip-optional-pointer: true}
