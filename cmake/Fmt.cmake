# Every inline function is kept for the other files to call. The linker drops those that none does.
add_library(licol_fmt STATIC cmake/fmt.cpp)
target_compile_options(licol_fmt PRIVATE -fkeep-inline-functions)
target_include_directories(licol_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
