target_sources(licol_policy PRIVATE
  claude.cpp
  claude_rules.cpp
  codex.cpp
  codex_environment.cpp
  codex_files.cpp
  codex_network.cpp
  command_line.cpp
  command_rules.cpp
  common_form.cpp
  draft.cpp
  file_rules.cpp
  host_rules.cpp
  import.cpp
  json.cpp
  report.cpp
  sandbox_runtime.cpp
  secrets.cpp
  section.cpp
  variables.cpp)
target_link_libraries(licol_policy PRIVATE nlohmann_json::nlohmann_json)
