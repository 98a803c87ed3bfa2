doctor_sources = files(
  'install_checks.cpp',
  'proofs.cpp',
)
