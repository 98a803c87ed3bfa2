# faulty_fs.cpp stands between the daemon's code and these.
wrapped_calls = []
foreach call : [
  'close', 'fchmod', 'fchown', 'flock', 'fsync', 'ftruncate64', 'futimens', 'linkat', 'mkdirat', 'openat64', 'pread64',
  'pwrite64', 'renameat', 'statx', 'symlinkat', 'syncfs', 'unlinkat',
]
  wrapped_calls += '-Wl,--wrap=' + call
endforeach

daemon_tests = executable(
  'daemon_tests',
  files(
    'agent_test.cpp',
    'cli_test.cpp',
    'client_test.cpp',
    'conformance_test.cpp',
    'crash_test.cpp',
    'credentials_test.cpp',
    'delegation_test.cpp',
    'event_loop_test.cpp',
    'exec_test.cpp',
    'faulty_fs.cpp',
    'hostile_tree_test.cpp',
    'kubeconfig_test.cpp',
    'promotion_test.cpp',
    'right_of_way_test.cpp',
    'scratch_test.cpp',
    'server_test.cpp',
    'support.cpp',
    'sweeping_test.cpp',
    'transfer_test.cpp',
    'watch_test.cpp',
  ),
  dependencies: [daemon_dep, doctest_dep],
  link_args: wrapped_calls,
)
test('daemon', daemon_tests, timeout: 300)
