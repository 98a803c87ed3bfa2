workspace_sources = files(
  'commands.cpp',
)
