workflows:
  CodeWorkflow:
    allowedModels: [reviewer]
    tokenLimit: 2000
    agents:
      coder:
        namespace: team-code
        sandbox: coder
        command: [sh, /app/agent.sh]
        timeoutSeconds: 120
