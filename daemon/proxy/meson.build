proxy_sources = files(
  'buffers.cpp',
  'commands.cpp',
  'connection.cpp',
  'flow.cpp',
  'router.cpp',
  'server.cpp',
  'suffixes.cpp',
)
