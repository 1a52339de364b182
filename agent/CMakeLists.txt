# What needs neither the network nor a terminal.
licol_layer(licol_agent agent compaction.cpp model/anthropic.cpp model/api.cpp model/events.cpp model/openai.cpp
            tools/files.cpp tools/markdown.cpp)
target_link_libraries(licol_agent PUBLIC licol_protocol PRIVATE ${YAML_ARCHIVE})
target_compile_definitions(licol_agent PUBLIC LICOL_VERSION="${PROJECT_VERSION}")
# So that each program takes only its own half.
set_target_properties(licol_agent PROPERTIES UNITY_BUILD_BATCH_SIZE 5)

# libcurl and libedit stay in these two programs.
licol_program(licol-agent ${LICOL_HELPER_FOLDER}
              interrupt.cpp loop.cpp main.cpp model/http.cpp model/model.cpp screen/editor.cpp screen/screen.cpp
              supervisor.cpp)
target_include_directories(licol-agent SYSTEM PRIVATE ${DTL_INCLUDE_DIR})
target_link_libraries(licol-agent PRIVATE licol_agent CURL::libcurl PkgConfig::EDIT)
licol_program(licol-mcp ${LICOL_HELPER_FOLDER} mcp/client.cpp mcp/headers.cpp mcp/main.cpp mcp/stdio.cpp mcp/streamable.cpp)
target_link_libraries(licol-mcp PRIVATE licol_agent CURL::libcurl OpenSSL::Crypto)
if(NOT LICOL_SANITIZE)
  add_dependencies(licol licol-agent licol-mcp licol-tool)
  target_link_options(licol-agent PRIVATE -static-libstdc++ -static-libgcc)
  target_link_options(licol-mcp PRIVATE -static-libstdc++ -static-libgcc)
endif()

licol_helper_program(licol-tool tools/main.cpp)
target_link_libraries(licol-tool PRIVATE licol_agent)
