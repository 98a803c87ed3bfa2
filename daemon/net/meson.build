net_sources = files(
  'event_loop.cpp',
  'listener.cpp',
  'stream.cpp',
  'tls.cpp',
)
