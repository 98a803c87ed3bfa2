offline_sources = files(
  'commands.cpp',
)
