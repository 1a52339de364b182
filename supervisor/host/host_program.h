// Programs that licol runs on the host, where nothing that a jail can write may have a say.
#pragma once

#include <functional>

#include "supervisor/host/account.h"

namespace licol {

// Whether a jail can write a real path.
using IsWritable = std::function<bool(const std::string& real_path)>;

// Also by way of a link, and always if the path is relative.
[[nodiscard]] bool is_in_a_jails_reach(std::string_view path, const IsWritable& is_writable);

// As NAME=VALUE. An active virtualenv, or PYTHONPATH=., would bring in the jail's code.
[[nodiscard]] std::vector<std::string> environment_out_of_reach(const Variables& host,
                                                                const IsWritable& is_writable);

// Runs a program on that PATH, in the folder `/`. Empty if it does not start, and cut short after 20 seconds.
[[nodiscard]] std::string output_of(std::vector<std::string> words, const std::vector<std::string>& variables,
                                    const std::string& input = {});

}  // namespace licol
