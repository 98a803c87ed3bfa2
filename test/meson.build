# Neither doctest nor RapidCheck ships a pkg-config file in Debian 12.
cpp.has_header('doctest/doctest.h', required: true)
doctest_dep = declare_dependency(link_whole: static_library('doctest_main', 'support/main.cpp'))

if get_option('daemon')
  subdir('daemon')
endif

library_tests = executable(
  'library_tests',
  files(
    'core/values_test.cpp',
    'engine/admission_check_test.cpp',
    'engine/engine_test.cpp',
    'engine/load_test.cpp',
    'engine/operations_test.cpp',
    'engine/silent_start_test.cpp',
    'model/model_test.cpp',
    'model/packing_test.cpp',
    'machine/checkup_test.cpp',
    'machine/conversation_test.cpp',
    'machine/reconcile_test.cpp',
    'machine/step_test.cpp',
    'machine/smoke_test.cpp',
    'policy/audit_test.cpp',
    'policy/connections_test.cpp',
    'policy/hosts_test.cpp',
    'policy/mounts_test.cpp',
    'policy/policy_test.cpp',
    'policy/proxy_test.cpp',
    'render/render_test.cpp',
    'render/standing_test.cpp',
    'scenarios/player.cpp',
    'simulation/simulation_test.cpp',
    'support/yaml.cpp',
    '../daemon/offline/yaml.cpp',
    '../daemon/offline/yaml_scalar.cpp',
  ),
  include_directories: '../daemon',
  cpp_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  dependencies: [
    sandboxclaim_dep,
    doctest_dep,
    cpp.find_library('rapidcheck'),
    dependency('yaml-cpp', include_type: 'system'),
  ],
)
test('library', library_tests, timeout: 600)
