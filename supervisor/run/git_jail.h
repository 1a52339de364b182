// The jail in which `licol undo` and `licol diff` run git. It has no network, no home and no way to write on
// the host, and starts only when it is first used.
#pragma once

#include <memory>

#include "supervisor/git/shell.h"
#include "supervisor/host/account.h"

namespace licol {

class GitJail final : public git::Shell {
 public:
  // `path` is the value of PATH.
  GitJail(Account account, std::string path);
  ~GitJail() override;

  // Makes the namespaces now, for a licol that is about to give up the privilege that this may take.
  Result<> reserve();

  Result<> open(const std::string& workspace, const std::vector<std::string>& folders) override;
  Result<> open_for_untrusted_code() override;
  Result<std::string> run(const std::string& script, const std::vector<std::string>& arguments,
                          std::string_view input) override;

 private:
  struct Parts;

  Result<> launch(const std::string& workspace);

  Account account_;
  std::string path_;
  std::vector<std::string> folders_;
  std::unique_ptr<Parts> parts_;
  std::uint64_t calls_ = 0;
};

}  // namespace licol
