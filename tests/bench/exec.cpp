// What the command rules add to each exec: the same jail with the stock rules, and with none.
#include <fmt/core.h>

#include "bench/bench.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

double microseconds_for_each(const Words& prefix, const Words& command) {
  const Start start{prefix + Words{installation() + "/tools/probe", "execs", "100"} + command,
                    {{"HOME", getenv("HOME")}, {"PATH", installation() + "/tools:/usr/bin"}},
                    "."};
  const std::string line = run(start).output;
  return std::stod(line.substr(line.find_first_of("0123456789")));
}

}  // namespace

void measure_exec(std::string_view mode) {
  write_file("../lifted.toml", "[commands]\nlift = ['*']\n");
  write_file("./nothing", "#!/bin/sh\n", 0755);
  // A program that no rule names, an interpreter, a script in the current folder, and one that a rule names.
  for (const Words& command : {Words{"/bin/true"}, Words{"/bin/sh", "-c", ":"}, Words{"./nothing", "a", "b"},
                               Words{"/usr/bin/git", "--version"}}) {
    std::vector<double> by_rules;
    std::vector<double> by_jail;
    for (int round = 0; round < 31; ++round) {
      const double with = microseconds_for_each({licol_program(), "run", "--"}, command);
      const double without =
          microseconds_for_each({licol_program(), "run", "--policy", "../lifted.toml", "--"}, command);
      by_rules.push_back(with - without);
      by_jail.push_back(without - microseconds_for_each({}, command));
    }
    fmt::print("exec of {}, {}: the rules add {:.0f} us, and a jail with no rule {:.0f} us\n",
               command.front(), mode, median(by_rules), median(by_jail));
    std::fflush(stdout);
  }
}

}  // namespace licol::test
