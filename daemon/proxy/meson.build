proxy_sources = files(
  'commands.cpp',
  'suffixes.cpp',
)
