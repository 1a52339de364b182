// Each part runs in a scratch repository, which is the current folder, and prints its figures.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "support/process.h"

namespace licol::test {

// Runs a command, and returns the milliseconds that count.
using Stopwatch = std::function<double(const Words&)>;
double milliseconds_to_run(const Words& command);

void measure_start(std::string_view mode);
void measure_call(std::string_view mode);
void measure_agent(std::string_view mode);
void measure_exec(std::string_view mode);
void measure_work(std::string_view mode);
void measure_guard(std::string_view mode);
void measure_network(std::string_view mode);
void measure_window(std::string_view mode);

// The two commands take turns, so that both meet the same noise. Prints their medians and the ratio.
void compare(std::string_view label, int rounds, const Words& ours, std::string_view their_name,
             const Words& theirs, const Stopwatch& stopwatch = milliseconds_to_run);

Words bubblewrap_start();

// In this folder, with this environment.
Start started_here(const Words& command);

void run_script(const std::string& script);
double median(std::vector<double> samples);

}  // namespace licol::test
