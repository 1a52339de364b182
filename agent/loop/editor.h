// Reads a prompt, with line editing and history.
#pragma once

#include <histedit.h>

#include <optional>
#include <string>
#include <vector>

namespace licol::agent {

class Editor {
 public:
  explicit Editor(const std::vector<std::string>& earlier);
  Editor(const Editor&) = delete;
  ~Editor();

  // Nothing at the end of input. A backslash at the end of a line continues it, and Ctrl-C starts afresh.
  [[nodiscard]] std::optional<std::string> read();

 private:
  void remember(const std::string& prompt);

  EditLine* line_ = el_init("licol", stdin, stderr, stderr);
  History* history_ = history_init();
};

}  // namespace licol::agent
