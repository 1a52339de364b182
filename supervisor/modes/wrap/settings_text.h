// What a file of a harness's set-up does, for the user who is asked to trust it.
#pragma once

#include <string>
#include <vector>

namespace licol::wrap {

// Lines that go below the file's name.
[[nodiscard]] std::vector<std::string> describe_settings(const std::string& path,
                                                         const std::string& contents);

}  // namespace licol::wrap
