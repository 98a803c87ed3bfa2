auth_sources = files(
  'jose.cpp',
  'verifier.cpp',
)
