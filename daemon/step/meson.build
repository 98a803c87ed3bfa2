step_sources = files(
  'commands.cpp',
)
