workspace_sources = files(
  'audit_command.cpp',
  'commands.cpp',
  'render_command.cpp',
  'smoke.cpp',
  'smoke_command.cpp',
)

# Built beside offline/, so that the schemas and regular expressions that both use are compiled once.
workspace_value_sources = files('values.cpp')
