# What needs neither the network nor a terminal.
licol_layer(licol_agent agent compaction.cpp model/anthropic.cpp model/api.cpp model/events.cpp model/openai.cpp
            tools/files.cpp)
target_link_libraries(licol_agent PUBLIC licol_protocol)

# libcurl and libedit stay in this one program.
licol_program(licol-agent ${LICOL_HELPER_FOLDER}
              interrupt.cpp loop.cpp main.cpp model/http.cpp model/model.cpp screen/editor.cpp screen/screen.cpp
              supervisor.cpp)
target_compile_definitions(licol-agent PRIVATE LICOL_VERSION="${PROJECT_VERSION}")
target_include_directories(licol-agent SYSTEM PRIVATE ${DTL_INCLUDE_DIR})
target_link_libraries(licol-agent PRIVATE licol_agent CURL::libcurl PkgConfig::EDIT)
if(NOT LICOL_SANITIZE)
  target_link_options(licol-agent PRIVATE -static-libstdc++ -static-libgcc)
endif()

licol_helper_program(licol-tool tools/main.cpp)
target_link_libraries(licol-tool PRIVATE licol_agent)
add_dependencies(licol licol-agent licol-tool)
