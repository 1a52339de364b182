cmake_minimum_required(VERSION 3.25)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, one build folder's results serve the next.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_CURRENT_SOURCE_DIR} ${CCACHE_PROGRAM})
endif()

project(licol VERSION 0.1.0 DESCRIPTION "A sandboxed execution supervisor for Linux" LANGUAGES CXX)

option(BUILD_TESTING "Build the tests and the benchmark" ON)
set(LICOL_SANITIZE OFF CACHE STRING "ON for AddressSanitizer and UndefinedBehaviorSanitizer, or `thread`")
# Most of the compiler's and clang-tidy's time goes into library headers, which a batch reads once.
option(CMAKE_UNITY_BUILD "Compile each target's files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14 CACHE STRING "How many files a batch has; 0 for all of a target")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Hardening.cmake)
include(cmake/Fmt.cmake)
include(cmake/Layers.cmake)
include(cmake/Programs.cmake)

add_subdirectory(policy)
add_subdirectory(sandbox)
add_subdirectory(supervisor)
add_subdirectory(agent)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
