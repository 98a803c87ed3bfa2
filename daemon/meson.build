daemon_dependencies = [
  sandboxclaim_dep,
  dependency('boost', version: '>=1.81', modules: ['url'], include_type: 'system'),
  dependency('CLI11', include_type: 'system'),
  dependency('jansson', include_type: 'system'),
  dependency('jose', include_type: 'system'),
  dependency('openssl', version: '>=3', include_type: 'system'),
  dependency('prometheus-cpp-core', include_type: 'system'),
  dependency('spdlog', include_type: 'system'),
  dependency('threads'),
  dependency('yaml-cpp', include_type: 'system'),
]

foreach folder : ['auth', 'cli', 'doctor', 'http', 'kube', 'net', 'offline', 'os', 'volume', 'web']
  subdir(folder)
endforeach

daemon_library = static_library(
  'daemon',
  [auth_sources, cli_sources, doctor_sources, http_sources, kube_sources, net_sources, offline_sources, os_sources, volume_sources, web_sources],
  cpp_args: [
    '-DSANDBOXCLAIM_VERSION="@0@"'.format(meson.project_version()),
    # g++ 12 reports an overflow inside fmt 9 that cannot happen.
    cpp.get_supported_arguments('-Wno-stringop-overflow'),
  ],
  dependencies: daemon_dependencies,
)

daemon_dep = declare_dependency(include_directories: '.', link_with: daemon_library, dependencies: daemon_dependencies)
