kube_sources = files(
  'access.cpp',
  'client.cpp',
  'connector.cpp',
  'credentials.cpp',
  'exchange.cpp',
  'json.cpp',
  'kubeconfig.cpp',
  'replies.cpp',
  'urls.cpp',
  'watch.cpp',
)
