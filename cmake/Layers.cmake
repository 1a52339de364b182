# licol_layer(TARGET FOLDER SOURCE...) makes a library whose users can include "FOLDER/...".
#
# The source root is on no include path. Each layer publishes a folder that holds one link to itself, so a
# header resolves only for targets that link its layer, and a forbidden arrow fails to compile.
function(licol_layer target folder)
  set(published ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${published}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${published}/${folder} SYMBOLIC)
  add_library(${target} STATIC ${ARGN})
  target_include_directories(${target} PUBLIC ${published})
endfunction()
