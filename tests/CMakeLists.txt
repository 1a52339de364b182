find_package(GTest REQUIRED)

# Optimizing GoogleTest's templates would double the build time.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)

add_library(test_support STATIC support/installation.cpp support/own_cgroups.cpp
                                support/process.cpp support/scratch.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC licol_sandbox)

# These need no privilege, and also run inside a jail.
add_executable(policy_tests unit/policy/format_test.cpp unit/policy/layers_test.cpp unit/policy/names_test.cpp
               unit/policy/commands_test.cpp unit/policy/import_test.cpp unit/policy/network_test.cpp unit/policy/shell_test.cpp
               unit/policy/loop_test.cpp unit/policy/setup_test.cpp unit/policy/limits_test.cpp)
target_link_libraries(policy_tests PRIVATE licol_policy test_support GTest::gmock GTest::gtest_main
                                           nlohmann_json::nlohmann_json)
add_executable(sandbox_tests unit/sandbox/cgroup_test.cpp unit/sandbox/channel_test.cpp)
target_link_libraries(sandbox_tests PRIVATE licol_sandbox GTest::gtest_main)
add_executable(supervisor_tests unit/supervisor/git_test.cpp unit/supervisor/host_test.cpp
               unit/supervisor/journal_test.cpp unit/supervisor/patch_test.cpp unit/supervisor/prompt_test.cpp
               unit/supervisor/conductor_test.cpp unit/gateway/wire_test.cpp unit/supervisor/statistics_test.cpp
               unit/supervisor/limits_test.cpp unit/supervisor/undo_test.cpp
               unit/supervisor/secret_formats_test.cpp unit/supervisor/terminal_filter_test.cpp)
target_link_libraries(supervisor_tests PRIVATE licol_secret_formats licol_supervisor licol_wire test_support GTest::gmock GTest::gtest_main)
target_compile_definitions(supervisor_tests PRIVATE LICOL_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
add_executable(agent_tests unit/agent/conversation_test.cpp unit/agent/files_test.cpp unit/agent/markdown_test.cpp unit/agent/stream_test.cpp
               unit/agent/limits_test.cpp)
target_link_libraries(agent_tests PRIVATE licol_agent test_support GTest::gmock GTest::gtest_main)
add_custom_target(unit_tests DEPENDS agent_tests policy_tests sandbox_tests supervisor_tests)
add_test(NAME agent COMMAND agent_tests)
add_test(NAME policy COMMAND policy_tests)
add_test(NAME sandbox COMMAND sandbox_tests)
add_test(NAME supervisor COMMAND supervisor_tests)
add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-layers)
set_tests_properties(agent policy sandbox supervisor layers PROPERTIES LABELS unit)

# scripts/fuzz links these, with clang. They are here for the compiler's warnings and clang-tidy.
add_library(fuzz_targets OBJECT fuzz/agent.cpp fuzz/host.cpp fuzz/network.cpp fuzz/patterns.cpp fuzz/policy.cpp
            fuzz/records.cpp fuzz/secrets.cpp fuzz/shell.cpp fuzz/target.cpp fuzz/text.cpp)
target_link_libraries(fuzz_targets PRIVATE licol_agent licol_secret_formats licol_supervisor licol_wire)

add_executable(probe probe/files.cpp probe/hunt.cpp probe/kernel.cpp probe/loads.cpp probe/main.cpp probe/races.cpp
               probe/shuffle.cpp probe/sockets.cpp)
add_executable(e2e_tests e2e/fixture.cpp e2e/main.cpp e2e/sabotage.cpp
               e2e/git_guard_test.cpp e2e/journal_test.cpp e2e/parity_test.cpp e2e/recovery_test.cpp e2e/rules_test.cpp
               e2e/command_test.cpp e2e/exhaustion_test.cpp e2e/faults_test.cpp e2e/isolation_test.cpp e2e/lifetime_test.cpp
               e2e/limits_test.cpp e2e/names_test.cpp e2e/policy_test.cpp e2e/terminal_test.cpp e2e/view_test.cpp
               e2e/work_test.cpp e2e/advice_test.cpp e2e/approvals_test.cpp e2e/exec_test.cpp
               e2e/harness_test.cpp e2e/steps_test.cpp e2e/wrap_fixture.cpp e2e/wrap_network_test.cpp e2e/wrap_test.cpp
               e2e/licold_test.cpp e2e/open_guard_test.cpp e2e/open_race_test.cpp
               e2e/clients_test.cpp e2e/credentials_test.cpp e2e/network_fixture.cpp e2e/network_test.cpp
               e2e/agent_chat_test.cpp e2e/agent_fixture.cpp e2e/agent_model_test.cpp e2e/agent_plan_test.cpp
               e2e/agent_resume_test.cpp e2e/agent_test.cpp e2e/agent_walls_test.cpp
               e2e/agent_hooks_test.cpp e2e/agent_library_test.cpp e2e/agent_mcp_test.cpp e2e/eval_test.cpp
               e2e/flood_test.cpp e2e/listings_test.cpp e2e/load_test.cpp
               e2e/output_test.cpp e2e/report_test.cpp e2e/runner_test.cpp
               e2e/host_changes_test.cpp e2e/planted_test.cpp
               e2e/found_secrets_test.cpp e2e/stand_in_test.cpp e2e/wrap_guards_test.cpp e2e/wrap_logins_test.cpp
               e2e/harness_homes_test.cpp e2e/harness_logins_test.cpp
               e2e/patch_test.cpp e2e/undo_data_test.cpp e2e/undo_fixture.cpp e2e/undo_git_test.cpp
               e2e/undo_property_test.cpp e2e/undo_release_test.cpp e2e/undo_writers_test.cpp)
configure_file(e2e/mock_servers.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mock_servers.py COPYONLY)
configure_file(harness/model_server.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/model_server.py COPYONLY)
configure_file(harness/token_server.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/token_server.py COPYONLY)
target_link_libraries(e2e_tests PRIVATE licol_keeper test_support GTest::gmock PkgConfig::SECCOMP
                                        nlohmann_json::nlohmann_json)
target_compile_definitions(e2e_tests PRIVATE LICOL_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
add_dependencies(e2e_tests licol probe)
set(as_root ${PROJECT_SOURCE_DIR}/scripts/as-root)
add_test(NAME e2e COMMAND ${as_root} $<TARGET_FILE:e2e_tests> --gtest_brief=1)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-install)
add_test(NAME cpython COMMAND ${as_root} ${CMAKE_CURRENT_SOURCE_DIR}/outside/compare $<TARGET_FILE:licol> cpython)
add_test(NAME package COMMAND ${as_root} ${CMAKE_CURRENT_SOURCE_DIR}/package/run ${PROJECT_BINARY_DIR})
set_tests_properties(cpython e2e install package PROPERTIES LABELS e2e)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Emulation is slow. Every guard runs rootless, and privileged too where that takes another way through the kernel.
  set(guest_tests */rootless:*Cgroup*:Limits.*:HostRoot.*:Isolation.*/sudo:LateSecrets.*/root:Lifetime.Killing*)
  string(APPEND guest_tests :Open*/sudo:Licold.*/sudo)
  set(slow_and_alike_on_every_kernel GitGuard.Everyday*:Approvals.*:Explanations.GitPush*:Journal.*:Doctor.Names*)
  string(APPEND slow_and_alike_on_every_kernel :OpenRace.NoneOfAHundred*:Wrap*:Steps.*:Verify.*:Recovery.*)
  set(needs_more_programs Exec.ARuleHoldsHowever*:Explanations.GoToThe*:Harness*:Agent*:Eval*:Report.*)
  string(APPEND slow_and_alike_on_every_kernel :Policy.*:Load.*:Flood.*:KeptListings.*:Toolchains.*:CallCgroups.CommandsTogether*/sudo)
  string(APPEND slow_and_alike_on_every_kernel :Runner.*:Output.*:Limits.ARepository*:Limits.Disk*/root:Limits.Disk*/sudo)
  string(APPEND slow_and_alike_on_every_kernel :UndoGit*:UndoData.*:UndoProperty.*:UndoRelease.*:Planted.*:FoundSecrets.*)
  string(APPEND needs_more_programs :StandInKeys.*:FillingDisk.*:FreshClone.*:UndoWriters.OpeningADatabase*)
  # What holds on the oldest kernel and on the host's is not run in between, unless the kernel's part differs.
  set(left_out_of_6.12 :Git*:CallCgroups.*:Parity.*:Terminal.*:Python.*:Command.*:Faults.*:Doctor*:Lifetime.AKill*)
  foreach(kernel 6.1 6.12)
    add_test(NAME guest-${kernel}
             COMMAND ${as_root} ${CMAKE_CURRENT_SOURCE_DIR}/guest/run ${kernel} ${PROJECT_BINARY_DIR} --
                     /opt/licol/test-bin/e2e_tests --gtest_brief=1
                     --gtest_filter=${guest_tests}-${slow_and_alike_on_every_kernel}:${needs_more_programs}${left_out_of_${kernel}})
    set_tests_properties(guest-${kernel} PROPERTIES LABELS guest)
  endforeach()
endif()

add_executable(benchmark bench/agent.cpp bench/call.cpp bench/exec.cpp bench/growth.cpp bench/main.cpp
               bench/network.cpp bench/npm.cpp bench/rivals.cpp bench/start.cpp bench/timing.cpp bench/undo.cpp
               bench/window.cpp bench/work.cpp)
target_link_libraries(benchmark PRIVATE test_support)
add_executable(floor bench/floor.cpp)
target_link_libraries(floor PRIVATE licol_sandbox)
add_dependencies(benchmark floor licol probe)
