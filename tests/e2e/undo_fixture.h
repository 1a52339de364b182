// A project as people have them, and a user who works in it beside a jail.
#pragma once

#include "e2e/fixture.h"

namespace licol::test {

class UndoTest : public JailTest {
 protected:
  // One commit on main, with `text` of 50 lines and `other`. It has a hook manager's settings, an ignored
  // `.env` and build folder, and the user's own git settings.
  void make_project() const;

  // Runs the script in a jail, and expects it to succeed.
  void in_jail(const std::string& script, const Words& options = {}) const;
  // The user does `users` while the run is between `first` and `then`.
  void beside(const std::string& first, const std::string& users, const std::string& then = "") const;

  [[nodiscard]] Outcome undo(const Words& arguments = {}) const {
    return run(licol(Words{"undo"} + arguments));
  }
  [[nodiscard]] Outcome diff(const Words& arguments = {}) const {
    return run(licol(Words{"diff"} + arguments));
  }
  [[nodiscard]] std::string latest_run() const { return run(licol({"runs"})).lines().back().substr(0, 22); }
  // For a shell.
  [[nodiscard]] std::string latest_folder() const { return "~/.local/state/licol/runs/*/" + latest_run(); }

  // What `git fsck` finds wrong.
  [[nodiscard]] std::string faults() const;
  // The snapshot without `.git`, and in its place the refs, the stash and the index.
  [[nodiscard]] std::map<std::string, std::string> project_state() const;
};

}  // namespace licol::test
