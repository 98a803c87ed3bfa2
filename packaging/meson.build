libdir = get_option('libdir')
includedir = get_option('includedir')

# Every installed file finds the others from its own place, so the prefix can be moved.
libdir_to_prefix = []
foreach folder : libdir.split('/')
  libdir_to_prefix += '..'
endforeach

package_facts = {
  'version': meson.project_version(),
  'libdir': libdir,
  'includedir': includedir,
  'libdir_to_prefix': '/'.join(libdir_to_prefix),
}
package_files = {
  'sandboxclaim.pc': 'pkgconfig',
  'sandboxclaim-config.cmake': 'cmake/sandboxclaim',
  'sandboxclaim-config-version.cmake': 'cmake/sandboxclaim',
}

install_subdir('../include/sandboxclaim', install_dir: includedir)
if with_kube
  install_subdir('../daemon/embed/include/sandboxclaim', install_dir: includedir)
  package_files += {'sandboxclaim-kube.pc': 'pkgconfig', 'sandboxclaim-kube.cmake': 'cmake/sandboxclaim'}
endif

foreach name, folder : package_files
  configure_file(input: name + '.in', output: name, configuration: package_facts, install_dir: libdir / folder)
endforeach
