foreach folder : [
  'auth', 'cli', 'doctor', 'embed', 'http', 'kube', 'net', 'offline', 'os', 'proxy', 'step', 'volume', 'web', 'workspace',
]
  subdir(folder)
endforeach

daemon_args = [
  '-DSANDBOXCLAIM_VERSION="@0@"'.format(meson.project_version()),
  # Clang reports that Beast 1.81 uses std::aligned_storage.
  cpp.get_id() == 'clang' ? '-Wno-deprecated-declarations' : [],
  # The daemon wakes with cold caches, so inlining that grows the code costs memory and gains no time.
  cpp.get_supported_arguments('--param=inline-unit-growth=0'),
]

# Other projects link this part, so its folders may use only these libraries. The files of packaging/ list them too.
kube_dependencies = [
  sandboxclaim_dep,
  dependency('boost', version: '>=1.81', modules: ['url'], include_type: 'system'),
  dependency('openssl', version: '>=3', include_type: 'system'),
  dependency('threads'),
  dependency('yaml-cpp', include_type: 'system'),
]

kube_library = static_library(
  'sandboxclaim-kube',
  [embed_sources, http_sources, kube_sources, net_sources, os_sources],
  include_directories: 'embed/include',
  cpp_args: daemon_args,
  dependencies: kube_dependencies,
  install: standalone,
)

kube_dep = declare_dependency(include_directories: 'embed/include', link_with: kube_library, dependencies: kube_dependencies)
meson.override_dependency('sandboxclaim-kube', kube_dep)

if not with_daemon
  subdir_done()
endif

daemon_dependencies = [
  kube_dep,
  dependency('CLI11', include_type: 'system'),
  dependency('jansson', include_type: 'system'),
  dependency('jose', include_type: 'system'),
  dependency('libpsl', include_type: 'system'),
  dependency('prometheus-cpp-core', include_type: 'system'),
]

# What `serve` runs is linked first, so the rest lies in pages that a running daemon never loads. That rest is two
# units, so that two cores share the work.
program_libraries = []
foreach unit : [
  ['server', auth_sources + serve_sources + web_sources],
  ['offline', offline_sources + workspace_sources],
  ['tools', cli_sources + doctor_sources + exec_sources + proxy_sources + step_sources + volume_sources],
]
  program_libraries += static_library(unit[0], unit[1], cpp_args: daemon_args, dependencies: daemon_dependencies, pic: false)
endforeach

daemon_dep = declare_dependency(
  include_directories: '.',
  link_with: program_libraries,
  dependencies: daemon_dependencies,
)
