# licold links this and the sandbox, and no parser of anything.
licol_layer(licol_keeper supervisor/daemon daemon/keeper.cpp)
target_link_libraries(licol_keeper PUBLIC licol_sandbox)
licol_helper_program(licold daemon/main.cpp)
target_link_libraries(licold PRIVATE licol_keeper)

licol_layer(licol_supervisor supervisor
            cli/doctor.cpp cli/options.cpp cli/policy_commands.cpp
            daemon/keeper_link.cpp
            git/config.cpp git/index.cpp git/repository.cpp git/user_settings.cpp
            host/account.cpp host/digest.cpp host/messages.cpp host/project.cpp host/resolve.cpp host/state.cpp
            run/attend.cpp run/limits.cpp run/remedies.cpp run/run.cpp run/terminal.cpp
            view/grants.cpp view/home.cpp view/layout.cpp view/plan.cpp view/scan.cpp view/system.cpp
            view/toolchains.cpp)
target_compile_definitions(licol_supervisor PRIVATE LICOL_VERSION="${PROJECT_VERSION}"
                                                    LICOL_HELPER_FOLDER="${LICOL_HELPER_FOLDER}")
target_include_directories(licol_supervisor SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_link_libraries(licol_supervisor PUBLIC licol_keeper licol_policy Threads::Threads
                                       PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json ${MD_ARCHIVE})

licol_program(licol bin cli/main.cpp)
target_link_libraries(licol PRIVATE licol_supervisor)
add_dependencies(licol licold licol-init)
# The C library stays shared, for the host's user database.
if(NOT LICOL_SANITIZE)
  target_link_options(licol PRIVATE -static-libstdc++ -static-libgcc)
endif()
