workspace_sources = files(
  'audit_command.cpp',
  'commands.cpp',
  'render_command.cpp',
  'smoke.cpp',
  'smoke_command.cpp',
  'values.cpp',
)
