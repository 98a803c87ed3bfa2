auth_sources = files(
  'authority.cpp',
  'certificates.cpp',
  'jose.cpp',
  'verifier.cpp',
)
