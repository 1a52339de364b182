# All of the supervisor that agent/ can include.
licol_layer(licol_protocol supervisor/protocol conversation.cpp json.cpp link.cpp printable.cpp)
target_include_directories(licol_protocol SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_link_libraries(licol_protocol PUBLIC licol_os nlohmann_json::nlohmann_json)
