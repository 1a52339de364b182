add_library(licol_fmt STATIC cmake/fmt.cpp)
target_include_directories(licol_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # clang leaves format_error's destructor out of fmt.cpp, so its builds take that from the shared library.
  target_link_libraries(licol_fmt PUBLIC fmt::fmt)
endif()
