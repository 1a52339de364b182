# Run by the build for each folder, from the source's root. See Layers.cmake.
cmake_minimum_required(VERSION 3.25)

file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${FOLDER}/*.cpp ${FOLDER}/*.h)
foreach(file IN LISTS files)
  file(STRINGS ${file} includes REGEX "^ *# *include *(\"|<(agent|packaging|policy|sandbox|supervisor|tests|\\.*)/)")
  foreach(line IN LISTS includes)
    string(REGEX MATCH "[\"<](.*)/[^/]*[\">]" unused "${line}")
    if(NOT CMAKE_MATCH_1 IN_LIST REACHABLE)
      message(FATAL_ERROR "${file} has `${line}`, but ${FOLDER} does not use that folder. See cmake/Folders.cmake.")
    endif()
  endforeach()

  # A macro would change the meaning of the files that come after this one in its batch.
  file(STRINGS ${file} macros REGEX "^ *# *(define|undef) ")
  cmake_path(GET file FILENAME name)
  if(macros AND name MATCHES "\\.cpp$" AND NOT name IN_LIST ALONE)
    message(FATAL_ERROR "${file} defines a macro, so list it under ALONE in cmake/Folders.cmake.")
  endif()
endforeach()
file(TOUCH ${STAMP})
