proxy_sources = files(
  'commands.cpp',
)
