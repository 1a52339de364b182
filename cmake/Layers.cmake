# licol_folder(FOLDER [USES FOLDER...] [LINKS LIBRARY...] [ALONE FILE...] [GENERATED FILE...])
#
# Makes the library licol_FOLDER, with `_` for each `/`, from the folder's files but main.cpp. What it USES must
# be declared already, so there can be no cycle, and the build refuses an include from any other folder.
# ALONE names the files that are in no batch: those that define a macro, and those that are slow to compile.
function(licol_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "USES;LINKS;ALONE;GENERATED")
  string(REPLACE / _ target licol/${folder})
  set(reachable ${folder})
  foreach(used IN LISTS given_USES)
    string(REPLACE / _ used_target licol/${used})
    if(NOT TARGET ${used_target})
      message(FATAL_ERROR "${folder} uses ${used}, which must come before it in cmake/Folders.cmake")
    endif()
    get_target_property(further ${used_target} REACHABLE_FOLDERS)
    list(APPEND reachable ${further})
    list(APPEND given_LINKS ${used_target})
  endforeach()
  list(REMOVE_DUPLICATES reachable)

  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
  set(checked ${PROJECT_BINARY_DIR}/${target}.checked)
  add_custom_command(OUTPUT ${checked} DEPENDS ${files} cmake/CheckIncludes.cmake VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DREACHABLE=${reachable}" "-DALONE=${given_ALONE}"
                             -DSTAMP=${checked} -P cmake/CheckIncludes.cmake
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Checking the includes of ${folder}")

  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM given_GENERATED PREPEND ${PROJECT_BINARY_DIR}/)
  add_library(${target} STATIC ${files} ${given_GENERATED} ${checked})
  set_target_properties(${target} PROPERTIES REACHABLE_FOLDERS "${reachable}")
  target_link_libraries(${target} PUBLIC ${given_LINKS})
  target_precompile_headers(${target} REUSE_FROM licol_headers)
  list(TRANSFORM given_ALONE PREPEND ${folder}/)
  set_source_files_properties(${given_ALONE} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
