http_sources = files(
  'connection.cpp',
  'reader.cpp',
  'server.cpp',
)
