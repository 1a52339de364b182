# The build tree has the shape of an installation, and licol finds its helpers relative to itself. So either one
# can be moved anywhere.
set(LICOL_HELPER_FOLDER libexec/licol)

function(licol_program target folder)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} RUNTIME DESTINATION ${folder})
endfunction()

function(licol_helper_program target)
  licol_program(${target} ${LICOL_HELPER_FOLDER} ${ARGN})
endfunction()
