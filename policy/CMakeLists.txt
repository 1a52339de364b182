include(GNUInstallDirs)

file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
set(STOCK_PROFILES "")
foreach(profile IN LISTS profiles)
  cmake_path(GET profile STEM name)
  file(READ ${profile} text)
  string(APPEND STOCK_PROFILES "      StockProfile{\"${name}\", R\"profile(${text})profile\"},\n")
endforeach()
configure_file(stock.cpp.in stock.cpp @ONLY)

licol_layer(licol_policy policy
  agent.cpp
  amend.cpp
  ceiling.cpp
  collector.cpp
  commands/arguments.cpp
  commands/interpreters.cpp
  commands/matcher.cpp
  commands/reader.cpp
  commands/rule.cpp
  commands/rules.cpp
  commands/typed_line.cpp
  commands/wrappers.cpp
  decide.cpp
  document.cpp
  error.cpp
  harness.cpp
  host_name.cpp
  ignore_file.cpp
  judge.cpp
  keys.cpp
  layer.cpp
  load.cpp
  loop.cpp
  name_list.cpp
  name_pattern.cpp
  named_file.cpp
  net_ceiling.cpp
  net_reader.cpp
  net_rules.cpp
  net_syntax.cpp
    path_ceiling.cpp
  paths.cpp
  plan.cpp
  screen.cpp
  settle.cpp
  shell/bash_reading.cpp
  shell/commands.cpp
  shell/compounds.cpp
  shell/escapes.cpp
  shell/expansions.cpp
  shell/flatten.cpp
  shell/lists.cpp
  shell/parser.cpp
  shell/redirections.cpp
  shell/shape.cpp
  shell/words.cpp
  show.cpp
  source_file.cpp
  text.cpp
  units.cpp
  url_path.cpp
  value_reader.cpp
  widening.cpp
  wildcard.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/stock.cpp)
target_include_directories(licol_policy SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(licol_policy PUBLIC licol_os PRIVATE ${PCRE2_ARCHIVE})
target_compile_definitions(licol_policy PRIVATE PCRE2_CODE_UNIT_WIDTH=8)

# For people to read: licol uses the copies that are compiled in.
install(FILES ${profiles} DESTINATION ${CMAKE_INSTALL_DATADIR}/licol/profiles)

add_subdirectory(import)
add_subdirectory(setup)
