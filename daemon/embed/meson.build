embed_sources = files(
  'host.cpp',
)
