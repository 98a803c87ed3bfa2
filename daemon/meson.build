daemon_dependencies = [
  sandboxclaim_dep,
  dependency('boost', version: '>=1.81', modules: ['url'], include_type: 'system'),
  dependency('CLI11', include_type: 'system'),
  dependency('openssl', version: '>=3', include_type: 'system'),
  dependency('spdlog', include_type: 'system'),
  dependency('threads'),
  dependency('yaml-cpp', include_type: 'system'),
]

daemon_library = static_library(
  'daemon',
  files(
    'cli/json_log.cpp',
    'cli/run.cpp',
    'cli/serve.cpp',
    'cli/serve_command.cpp',
    'http/connection.cpp',
    'http/reader.cpp',
    'http/server.cpp',
    'kube/access.cpp',
    'kube/client.cpp',
    'kube/connector.cpp',
    'kube/credentials.cpp',
    'kube/exchange.cpp',
    'kube/json.cpp',
    'kube/kubeconfig.cpp',
    'kube/replies.cpp',
    'kube/urls.cpp',
    'kube/watch.cpp',
    'net/event_loop.cpp',
    'net/listener.cpp',
    'net/stream.cpp',
    'net/tls.cpp',
    'os/file.cpp',
    'os/process.cpp',
    'volume/directory.cpp',
    'volume/scratch.cpp',
  ),
  cpp_args: '-DSANDBOXCLAIM_VERSION="@0@"'.format(meson.project_version()),
  dependencies: daemon_dependencies,
)

daemon_dep = declare_dependency(include_directories: '.', link_with: daemon_library, dependencies: daemon_dependencies)
