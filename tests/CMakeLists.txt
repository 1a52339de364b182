find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Optimizing GoogleTest's templates would double the build time.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

add_subdirectory(unit/policy)
