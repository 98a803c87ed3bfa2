cli_sources = files(
  'json_log.cpp',
  'run.cpp',
  'serve.cpp',
  'serve_command.cpp',
  'token_command.cpp',
  'versions_client.cpp',
  'versions_command.cpp',
)
