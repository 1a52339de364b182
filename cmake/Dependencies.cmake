# Every run pays for each shared object that its programs load, so the libraries on the start path are
# compiled in or linked from their archives.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(NETLINK REQUIRED libnl-route-3.0)
find_library(CAP_ARCHIVE libcap.a REQUIRED)
find_library(MD_ARCHIVE libmd.a REQUIRED)
find_library(NETLINK_ARCHIVE libnl-3.a REQUIRED)
