// Work in a stage, against the same in a plain folder. Each jail's start and end are part of its time.
#include <fmt/format.h>

#include "bench/rivals.h"
#include "support/installation.h"

namespace licol::test {
namespace {

Contender in_stage(const std::string& script) {
  return {"licol --stage", {licol_program(), "run", "--stage", "a", "--", "/bin/sh", "-ec", script}};
}

double megabytes_in(const std::string& folders) {
  return std::stod(run(started_here({"sh", "-c", "du -ck " + folders + " | tail -1"})).output) * 1024 / 1e6;
}

}  // namespace

// Each edits a file, searches, builds and commits.
void measure_ten_stages(std::string_view /*mode*/) {
  commit_the_headers();
  const std::string work =
      "echo '#include <stdio.h>' >>0/0.c; grep -rc mutex include | sort >found; for file in ?/*.c; do cc -c "
      "$file -o $file.o; done; "
      "git -c user.name=A -c user.email=a@example.org commit -qam c";
  const auto ten = [&](const std::string& each) {
    return Words{
        "/bin/bash", "-ec",
        "for n in {0..9}; do " + each + " & jobs+=\" $!\"; done; for job in $jobs; do wait $job; done",
        "bash", work};
  };
  const double copying = milliseconds_to_run(ten("cp -a . ../copy-$n"));
  const Contenders contenders{{"ten copies", ten("(cd ../copy-$n; sh -ec \"$1\")")},
                              {"ten stages", ten(licol_program() + " run --stage s$n -- sh -ec \"$1\"")}};
  compare("ten at once", 3, contenders, [&](const Words& command) {
    // git would otherwise read each file of a copy once more, as its inode is another.
    run_script("for n in $(seq 0 9); do " +
               (command == contenders[0].command ? "git -C ../copy-$n status"
                                                 : licol_program() + " discard s$n || true") +
               "; done; sync");
    return milliseconds_to_run(command);
  });
  fmt::print("{:<36} {:.0f} ms\n", "making the copies", copying);
  fmt::print("{:<36} {:.1f} MB of copies, {:.1f} MB of stages\n", "their disk", megabytes_in("../copy-?"),
             megabytes_in("~/.local/state/licol/stages"));
  std::fflush(stdout);
}

void measure_stage(std::string_view mode) {
  compare(fmt::format("start in a stage, {}", mode), 100,
          {{"bubblewrap", bubblewrap_start()},
           in_licol({"true"}),
           {"licol --stage", {licol_program(), "run", "--stage", "a", "--", "true"}}});
  run_script("tar cf tree.tar -C /usr include; sync");
  for (const auto& [label, script] :
       {std::pair("unpack and delete", kUnpackAndDelete), {"the same, 4 at once", kFourUnpackAndDelete}})
    compare(fmt::format("{}, {}", label, mode), 5,
            {{"native", {"/bin/sh", "-ec", script}}, in_stage(script)});
  std::fflush(stdout);
}

}  // namespace licol::test
