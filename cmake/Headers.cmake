# The library headers that nearly every file reads. Parsing them would be most of the build, so it is done once.
set(LICOL_LIBRARY_HEADERS
    <algorithm> <array> <chrono> <filesystem> <functional> <list> <map> <memory> <mutex> <optional> <set> <span>
    <string> <thread> <vector> <fmt/format.h> <nlohmann/json.hpp> ${PROJECT_SOURCE_DIR}/sandbox/os/expected.h)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(licol_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(licol_headers PRIVATE ${LICOL_LIBRARY_HEADERS})
