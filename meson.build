project(
  'sandboxclaim',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.4',
  default_options: [
    'cpp_std=c++23', 'optimization=2', 'debug=false', 'warning_level=3', 'unity=on', 'unity_size=100', 'libdir=lib',
  ],
)

cpp = meson.get_compiler('cpp')

sandboxclaim_dep = declare_dependency(
  include_directories: 'include',
  dependencies: [
    dependency('boost', version: '>=1.81', modules: ['json'], include_type: 'system'),
    dependency('fmt', include_type: 'system'),
  ],
)
meson.override_dependency('sandboxclaim', sandboxclaim_dep)

# Inside another project we are only a library, and add nothing to its install.
standalone = not meson.is_subproject()
with_daemon = standalone and get_option('daemon')
with_kube = with_daemon or get_option('kube')

if with_kube
  subdir('daemon')
endif

if standalone
  subdir('packaging')
endif

if with_daemon
  # A sanitizer brings its own malloc.
  allocator = get_option('b_sanitize') == 'none' ? cpp.find_library('mimalloc') : []
  # Declared here so that the binary lands at the top of the build directory.
  daemon = executable(
    'sandboxclaim',
    'daemon/main.cpp',
    dependencies: [daemon_dep, allocator],
    install: true,
  )
endif

if get_option('tests')
  subdir('test')
endif

if get_option('fuzz')
  executable('fuzz', 'test/fuzz/fuzz.cpp', dependencies: daemon_dep, link_args: '-fsanitize=fuzzer')
endif

if get_option('soak')
  executable('soak', 'test/soak/soak.cpp', dependencies: [sandboxclaim_dep, dependency('CLI11', include_type: 'system')])
endif
