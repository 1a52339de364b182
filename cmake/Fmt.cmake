add_library(licol_fmt STATIC cmake/fmt.cpp)
target_include_directories(licol_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It keeps no inline destructor for the other files. The sanitizers' programs can take that from the shared object.
  target_link_libraries(licol_fmt PUBLIC fmt::fmt)
endif()
