# What `daemon start {connections: true}` adds to the world.
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: SandboxClass
metadata: {name: linked, namespace: team}
spec:
  image: tools:1
  trusted: true
  args: [serve]
  env: [{name: HOME, value: /home}, {name: PATH, value: "/bin:/home/.local/bin"}]
  ports: [{name: mcp, port: 8080}]
  filesystem: {scratch: [{name: home, mountPath: /home, sizeLimit: 1Mi}]}
  connections:
    - {role: git}
    - {role: index}
    - role: browser
      session:
        stateFile: /home/state.json
        args: ["-for={{.Connection}}", "{{with .StateFile}}-state={{.}}{{end}}", "-out={{.SignedOutPrefixes}}"]
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ClusterSandboxClass
metadata: {name: browser-enrol}
spec:
  image: browser:1
  trusted: true
  args: [-interactive]
  ports: [{name: health, port: 8080}, {name: view, port: 9222}]
  view: {port: view}
  connections: [{role: browser, session: {args: [never]}}]
  enrolment:
    args: ["{{.Connection}}", "{{.StartURL}}", "{{.StateDomains}}", "{{.MaxDuration}}", "{{.StateEndpoint}}",
           "{{.TokenFile}}", "{{if .TokenFile}}{{else}}dropped{{end}}"]
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Connection
metadata: {name: forge, namespace: team}
spec:
  hosts: [git.example.com, "*.cdn.example.com:8443"]
  secret: {name: forge, key: token, variable: GIT_TOKEN}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: Connection
metadata: {name: inbox, namespace: team}
spec:
  hosts: [mail.example.co.uk, login.example.co.uk, static.example.com]
  browserSession: {signedOutURLs: ["https://login.example.co.uk/in", "https://login.example.co.uk/out"]}
---
apiVersion: omnia.altairalabs.ai/v1alpha1
kind: ToolRegistry
metadata: {name: linked, namespace: team}
spec:
  sandboxes:
    - {name: code, class: {name: linked}, connections: [{role: git, name: forge}]}
    - {name: mail, class: {name: linked}, connections: [{role: browser, name: inbox}]}
    - {name: plain, class: {name: std}}
