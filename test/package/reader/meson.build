project('reader', 'cpp', default_options: ['cpp_std=c++20', 'sandboxclaim:kube=true'])

executable('reader', 'reader.cpp', dependencies: dependency('sandboxclaim-kube'))
