project('reader', 'cpp', default_options: ['cpp_std=c++23', 'sandboxclaim:kube=true'])

executable('reader', 'reader.cpp', dependencies: dependency('sandboxclaim-kube'))
