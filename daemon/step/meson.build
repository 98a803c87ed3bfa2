step_sources = files(
  'commands.cpp',
  'policy_file.cpp',
  'processes.cpp',
  'run_command.cpp',
  'runner.cpp',
  'worker.cpp',
)
