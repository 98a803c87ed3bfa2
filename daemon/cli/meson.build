cli_sources = files(
  'api_caller.cpp',
  'call_commands.cpp',
  'doctor_command.cpp',
  'drain_command.cpp',
  'explain_command.cpp',
  'probe_command.cpp',
  'session_fetch_command.cpp',
  'token_command.cpp',
  'versions_client.cpp',
  'versions_command.cpp',
  'volume_agent_command.cpp',
)

serve_sources = files(
  'connection_flags.cpp',
  'json_log.cpp',
  'metrics.cpp',
  'run.cpp',
  'serve.cpp',
  'serve_command.cpp',
)
