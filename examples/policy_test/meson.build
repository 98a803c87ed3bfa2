project('policy_test', 'cpp', default_options: ['cpp_std=c++23'])

test('policy', executable('policy_test', 'policy_test.cpp', dependencies: dependency('sandboxclaim')))
