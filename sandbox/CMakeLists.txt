licol_layer(licol_os sandbox/os os/channel.cpp os/copy.cpp os/files.cpp os/mount_table.cpp
            os/process.cpp os/status.cpp os/thread.cpp os/unlock.cpp)
target_link_libraries(licol_os PUBLIC tl::expected licol_fmt)

# Compiling the filter takes libseccomp longer than a whole start should, so it is done here.
add_executable(licol-seccomp-rules seccomp/rules.cpp)
target_include_directories(licol-seccomp-rules PRIVATE ${PROJECT_BINARY_DIR}/layers/licol_sandbox)
target_link_libraries(licol-seccomp-rules PRIVATE licol_os PkgConfig::SECCOMP)
add_custom_command(OUTPUT seccomp_program.cpp
                   COMMAND licol-seccomp-rules ${CMAKE_SYSTEM_PROCESSOR} seccomp_program.cpp
                   DEPENDS licol-seccomp-rules)

licol_layer(licol_sandbox sandbox
            aide/aide.cpp
            broker/attributes.cpp broker/broker.cpp broker/call.cpp broker/caller.cpp broker/execute.cpp
            broker/explain.cpp broker/hard_links.cpp
            broker/lookup.cpp broker/names.cpp broker/open.cpp broker/turn.cpp broker/zones.cpp
            cgroup/cgroup.cpp cgroup/home.cpp cgroup/locate.cpp cgroup/systemd_scope.cpp
            fanotify.cpp jail.cpp landlock.cpp links.cpp mounts.cpp namespaces.cpp privileges.cpp spec.cpp view.cpp
            seccomp/filter.cpp ${CMAKE_CURRENT_BINARY_DIR}/seccomp_program.cpp)
# In a batch, these would bring libnl and iostreams into licold.
set_source_files_properties(jail.cpp links.cpp spec.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(licol_sandbox SYSTEM PRIVATE ${NETLINK_INCLUDE_DIRS})
target_link_libraries(licol_sandbox PUBLIC licol_os ${CAP_ARCHIVE} Threads::Threads
                                    PRIVATE cereal::cereal ${NETLINK_ARCHIVE})

licol_helper_program(licol-aide aide/main.cpp)
target_link_libraries(licol-aide PRIVATE licol_sandbox)

licol_helper_program(licol-init init/main.cpp init/calls.cpp init/command.cpp init/confine.cpp init/streams.cpp)
target_link_libraries(licol-init PRIVATE licol_sandbox)
# Parts of libnl that init never calls would pull in the C library's name services, which do not link statically.
foreach(function getaddrinfo getprotobyname getprotobynumber)
  target_link_options(licol-init PRIVATE LINKER:--wrap=${function} LINKER:--defsym=__wrap_${function}=abort)
endforeach()
