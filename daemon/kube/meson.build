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

# Only the program runs commands in pods, so those who link the rest do not compile WebSockets.
exec_sources = files('exec.cpp')
