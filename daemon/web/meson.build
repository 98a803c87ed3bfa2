web_sources = files(
  'session_api.cpp',
  'site.cpp',
)
