# OpenSSL, Boost and ldns stay in this one program, and off the start path.
licol_layer(licol_gateway_protocol supervisor/gateway login_store.cpp protocol.cpp)
target_link_libraries(licol_gateway_protocol PUBLIC licol_os licol_policy licol_protocol PRIVATE cereal::cereal licol_secrets)

# All that parses bytes from the jail or the network, with no input or output of its own.
add_library(licol_wire STATIC wire/dns.cpp wire/host_files.cpp wire/http.cpp wire/keys.cpp wire/opening.cpp
                              wire/request.cpp wire/tokens.cpp)
target_link_libraries(licol_wire PUBLIC licol_gateway_protocol OpenSSL::SSL PRIVATE Boost::headers licol_secrets PkgConfig::LDNS)

licol_program(licol-gateway ${LICOL_HELPER_FOLDER}
              authority.cpp connection.cpp dialer.cpp doors.cpp http_relay.cpp main.cpp names.cpp outbound.cpp
              reporter.cpp resolver.cpp server.cpp stream.cpp trust_files.cpp)
target_link_libraries(licol-gateway PRIVATE licol_wire licol_sandbox Boost::headers)
# g++ 12 raises this for any coroutine that holds a lambda or a file's own type.
target_compile_options(licol-gateway PRIVATE -Wno-subobject-linkage)
