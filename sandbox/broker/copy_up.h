// An overlay that is mounted without privilege cannot rename a folder that has a part in a lower layer.
#pragma once

#include <string>

#include "sandbox/os/result.h"

namespace licol::sandbox {

// Puts a folder of the upper layer in the place of this one, with all that it holds. Whoever has the old one
// open, or as the current folder, is left in a deleted folder. After a failure all is back in that one.
Result<> copy_up_folder(int parent, const std::string& name);

}  // namespace licol::sandbox
