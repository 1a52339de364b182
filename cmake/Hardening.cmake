add_compile_options(-fPIE)

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wimplicit-fallthrough -Werror
                    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 raises this for any coroutine that holds a lambda or a file's own type.
  add_compile_options(-Wno-subobject-linkage)
else()
  add_compile_options(-Wno-missing-braces -Wno-sign-conversion -Wno-shadow)
endif()
add_compile_options(-fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:-z,relro LINKER:-z,now LINKER:-z,noexecstack LINKER:--gc-sections LINKER:--as-needed)

# Packed relocations spare each start some page faults.
include(CheckLinkerFlag)
check_linker_flag(CXX LINKER:-z,pack-relative-relocs,--fatal-warnings CAN_PACK_RELOCATIONS)
add_link_options("$<$<BOOL:${CAN_PACK_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fcf-protection=full)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_compile_options(-mbranch-protection=standard)
endif()

if(LICOL_SANITIZE STREQUAL "thread")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
  # The sanitizer's own `clone` takes a child that shares our memory for a forked one.
  add_compile_definitions(clone=__clone)
elseif(LICOL_SANITIZE)
  # The same objects serve the fuzzer, so this takes clang. Calls in place of inline checks compile much faster.
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -fsanitize-address-outline-instrumentation)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=3>")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
