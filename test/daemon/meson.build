daemon_tests = executable(
  'daemon_tests',
  files(
    'cli_test.cpp',
    'client_test.cpp',
    'credentials_test.cpp',
    'kubeconfig_test.cpp',
    'event_loop_test.cpp',
    'scratch_test.cpp',
    'server_test.cpp',
    'support.cpp',
    'watch_test.cpp',
  ),
  dependencies: [daemon_dep, doctest_dep],
)
test('daemon', daemon_tests, timeout: 300)
