# `check` applies the chart's own CRDs, so the two cannot drift apart.
crd_entries = []
foreach plural : [
  'agentruntimes', 'clustersandboxclasses', 'connections', 'sandboxclaims', 'sandboxclasses', 'toolregistries',
  'versionrequests', 'workspaces',
]
  crd = import('fs').read('../../manifests/chart/crds' / plural + '.yaml')
  crd_entries += '{"' + plural + '", R"crd(' + crd + ')crd"}'
endforeach

offline_sources = files(
  'check_command.cpp',
  'commands.cpp',
  'crds.cpp',
  'files.cpp',
  'input.cpp',
  'render_command.cpp',
  'simulate_command.cpp',
  'yaml.cpp',
  'yaml_scalar.cpp',
  'yaml_writer.cpp',
) + configure_file(
  input: 'crd_texts.cpp.in',
  output: 'crd_texts.cpp',
  configuration: {'ENTRIES': ',\n'.join(crd_entries)},
)
