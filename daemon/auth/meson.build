auth_sources = files(
  'authority.cpp',
  'certificates.cpp',
  'grants.cpp',
  'jose.cpp',
  'verifier.cpp',
)
