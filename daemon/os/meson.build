os_sources = files(
  'file.cpp',
  'process.cpp',
  'sha256.cpp',
)
