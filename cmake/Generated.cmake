# The two source files that the build writes.

file(GLOB profiles CONFIGURE_DEPENDS profiles/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
set(STOCK_PROFILES "")
foreach(profile IN LISTS profiles)
  cmake_path(GET profile STEM name)
  file(READ ${profile} text)
  string(APPEND STOCK_PROFILES "      StockProfile{\"${name}\", R\"profile(${text})profile\"},\n")
endforeach()
configure_file(policy/model/stock.cpp.in stock.cpp @ONLY)
# For people to read: licol uses the copies that are compiled in.
install(FILES ${profiles} DESTINATION ${CMAKE_INSTALL_DATADIR}/licol/profiles)

# Compiling the filter takes libseccomp 4 to 9 ms, which is longer than a whole start should take.
add_executable(licol-seccomp-rules sandbox/seccomp/main.cpp)
target_link_libraries(licol-seccomp-rules PRIVATE licol_sandbox_os PkgConfig::SECCOMP)
add_custom_command(OUTPUT seccomp_program.cpp
                   COMMAND licol-seccomp-rules ${CMAKE_SYSTEM_PROCESSOR} seccomp_program.cpp
                   DEPENDS licol-seccomp-rules)
