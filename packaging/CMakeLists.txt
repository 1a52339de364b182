# The manual, the completions, the schema and the container's filter come from the same tables as the programs.
add_executable(licol-generate generate/main.cpp)
target_link_libraries(licol-generate PRIVATE licol_packaging_generate)
target_precompile_headers(licol-generate REUSE_FROM licol_headers)

set(generated ${PROJECT_BINARY_DIR}/share)
add_custom_command(OUTPUT ${generated}/licol/seccomp.json
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${generated}
                   COMMAND licol-generate ${CMAKE_CURRENT_SOURCE_DIR} ${generated}
                   COMMAND gzip --best --no-name --recursive ${generated}/man
                   DEPENDS licol-generate completion.bash
                   COMMENT "Generating the manual and the completions")
if(NOT LICOL_SANITIZE)
  add_custom_target(generated_files ALL DEPENDS ${generated}/licol/seccomp.json)
endif()

add_custom_target(update-docs
                  COMMAND ${CMAKE_COMMAND} -E copy ${generated}/doc/licol/docs/options.md ${PROJECT_SOURCE_DIR}/docs
                  DEPENDS ${generated}/licol/seccomp.json)

set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(DIRECTORY ${generated}/ DESTINATION ${CMAKE_INSTALL_DATADIR})
install(FILES licol.apparmor DESTINATION ${CMAKE_INSTALL_DATADIR}/licol)
install(FILES systemd/licold.socket DESTINATION lib/systemd/system)
install(FILES systemd/licol.conf DESTINATION lib/sysusers.d)
# The prefix is known only now, and differs for the package.
install(CODE "
  file(READ ${CMAKE_CURRENT_SOURCE_DIR}/systemd/licold.service unit)
  set(prefix \${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE \"^.*/_CPack_Packages/.*/usr$\" /usr prefix \${prefix})
  string(REPLACE /usr/ \${prefix}/ unit \"\${unit}\")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/licold.service \"\${unit}\")")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/licold.service DESTINATION lib/systemd/system)
install(DIRECTORY container gitlab kubernetes ${PROJECT_SOURCE_DIR}/examples
        DESTINATION ${CMAKE_INSTALL_DATADIR}/licol USE_SOURCE_PERMISSIONS)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The licol maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandboxed execution supervisor for AI agents and builds")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "licol runs an agent or a command inside namespaces, Landlock, seccomp, cgroups
and a filtered network. Each step is journaled, and can be undone.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, init-system-helpers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS git)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst
                                       ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
include(CPack)
