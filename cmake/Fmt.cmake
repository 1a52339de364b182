add_library(licol_fmt STATIC cmake/fmt.cpp)
target_include_directories(licol_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
