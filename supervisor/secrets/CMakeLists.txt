licol_layer(licol_git_config supervisor/git ../git/config.cpp)
target_link_libraries(licol_git_config PUBLIC licol_os)

# What the supervisor, the gateway and licol-reader share.
licol_layer(licol_secrets supervisor/secrets protocol.cpp shapes.cpp)
target_link_libraries(licol_secrets PUBLIC licol_git_config licol_policy PRIVATE cereal::cereal)

# All that parses a file with secrets, with no input or output of its own.
add_library(licol_secret_formats STATIC formats/dotenv.cpp formats/extractor.cpp formats/logins.cpp formats/settings.cpp)
set_source_files_properties(formats/settings.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(licol_secret_formats SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(licol_secret_formats PUBLIC licol_secrets PRIVATE cereal::cereal nlohmann_json::nlohmann_json)

licol_helper_program(licol-reader main.cpp)
target_link_libraries(licol-reader PRIVATE licol_sandbox licol_secret_formats)
