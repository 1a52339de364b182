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
  # A helper starts on every run, and the dynamic loader would be most of its time.
  if(NOT LICOL_SANITIZE)
    set_property(TARGET ${target} PROPERTY POSITION_INDEPENDENT_CODE)  # Or CMake adds -pie, which wins.
    target_compile_options(${target} PRIVATE -fPIE)
    target_link_options(${target} PRIVATE -static-pie)
  endif()
endfunction()
