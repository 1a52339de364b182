// git's jail for a confined supervisor, which can make no jail itself.
#pragma once

#include "sandbox/host_job/host_job.h"
#include "supervisor/git/shell.h"

namespace licol {

class TwinShell final : public git::Shell {
 public:
  // The twin keeps `shell`, and shows it only the folders that `may_show` agrees to.
  TwinShell(std::shared_ptr<git::Shell> shell,
            const std::function<bool(const std::string& folder)>& may_show);

  Result<> open(const std::string& workspace, const std::vector<std::string>& folders) override;
  Result<> open_for_untrusted_code() override;
  Result<std::string> run(const std::string& script, const std::vector<std::string>& arguments,
                          std::string_view input) override;

 private:
  using Words = std::vector<std::string>;

  HostJob<std::pair<std::string, Words>> open_;
  HostJob<Nothing> open_for_untrusted_code_;
  HostJob<std::pair<std::pair<std::string, Words>, std::string>, std::string> run_;
};

}  // namespace licol
