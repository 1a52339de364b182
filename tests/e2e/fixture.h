// A scratch user, home and repository, and licol started on them in each of its ways.
#pragma once

#include <gmock/gmock.h>

#include "e2e/sabotage.h"
#include "support/installation.h"
#include "support/own_cgroups.h"
#include "support/process.h"
#include "support/scratch.h"
#include "support/service.h"

namespace licol::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

enum class Mode : std::uint8_t {
  root,      // Privileged, and the jail is the host's root.
  sudo,      // Privileged, and the jail is an ordinary user.
  rootless,  // licold has no privilege.
  service,   // An ordinary user starts licol, and `licold --serve` makes the jail.
};

class JailTest : public testing::TestWithParam<Mode> {
 protected:
  JailTest();

  [[nodiscard]] static uid_t user() { return GetParam() == Mode::root ? 0 : ordinary_user(); }

  // What reading a secret file gives: the open guard's refusal, or a mask's.
  [[nodiscard]] static std::string hidden() { return GetParam() == Mode::rootless ? "EACCES" : "EPERM"; }

  // These first give the scratch files to the user.
  [[nodiscard]] Start natively(const Words& command) const;
  [[nodiscard]] Start licol(const Words& arguments) const;
  [[nodiscard]] Start jailed(const Words& command, const Words& options = {}) const;

  [[nodiscard]] Outcome shell(const std::string& script, const Words& options = {}) const;
  // Runs a script outside, to set something up, and returns its output.
  std::string prepare(const std::string& script) const;  // NOLINT(modernize-use-nodiscard)

  // Each entry is a verb and its arguments. Returns one line for each, or what licol said.
  [[nodiscard]] Words probe(const std::vector<Words>& verbs, const Words& options = {}) const;
  [[nodiscard]] Words probe_natively(const std::vector<Words>& verbs) const;

  [[nodiscard]] std::string in_workspace(const std::string& relative) const {
    return workspace_ + "/" + relative;
  }
  void write_user_policy(const std::string& text) const {
    write_file(home_ + "/.config/licol/policy.toml", text);
  }
  void approve_pushes() const { write_user_policy("[commands]\napproved = ['git push']"); }

  // Has what is started see this folder as /etc, and returns it.
  std::string use_scratch_etc();

  // It starts at its first use, and sees what the steps of `base_` have mounted.
  [[nodiscard]] Service& service() const;

  Scratch scratch_;
  std::string home_;
  std::string workspace_;
  std::string outside_;  // Granted to no jail.
  bool waives_cgroups_;
  Start base_;  // What every start begins with.
  Words service_options_;

 private:
  mutable std::optional<Service> service_;
};

// licol starts where it can have cgroups, and must leave none behind.
class CgroupTest : public JailTest {
 protected:
  CgroupTest();
  void TearDown() override { EXPECT_THAT(cgroups_.children(), IsEmpty()); }

  OwnCgroups cgroups_;
};

Words probe_command(const std::vector<Words>& verbs);

// Steps for a Start.
std::function<void()> bind_over(const std::string& target, const std::string& source);
std::function<void()> redirect(int stream, const std::string& path, int flags);

MATCHER_P(Prints, text, "exits 0 and prints " + testing::PrintToString(text)) {
  return arg.status == 0 && testing::Value(arg.output, text);
}

MATCHER_P2(Exits, status, message,
           "exits " + testing::PrintToString(status) + " and says " + testing::PrintToString(message)) {
  return arg.status == status && arg.errors.find(message) != std::string::npos;
}

MATCHER_P(IsRefused, message, "exits 125 with no output and says " + testing::PrintToString(message)) {
  return arg.status == 125 && arg.output.empty() && arg.errors.find(message) != std::string::npos;
}

std::string name_of_mode(const testing::TestParamInfo<Mode>& mode);

}  // namespace licol::test

#define IN_MODES(Suite, ...) INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), name_of_mode)
#define IN_EVERY_MODE(Suite) IN_MODES(Suite, Mode::root, Mode::sudo, Mode::rootless)
