// Each part runs in a scratch repository, which is the current folder, and prints its figures.
#pragma once

#include <string_view>
#include <vector>

#include "support/process.h"

namespace licol::test {

void measure_start(std::string_view mode);
void measure_work(std::string_view mode);
void measure_network(std::string_view mode);
void measure_window(std::string_view mode);

// The two commands take turns, so that both meet the same noise. Prints their medians and the ratio.
void compare(std::string_view label, int rounds, const Words& ours, std::string_view their_name,
             const Words& theirs);

void run_script(const std::string& script);
double median(std::vector<double> samples);

}  // namespace licol::test
