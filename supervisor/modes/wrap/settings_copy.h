// A harness's settings as its jail gets them: stand-in files, whose keys go to the harness's gateway.
#pragma once

#include "policy/model/harness.h"
#include "supervisor/host/notify.h"
#include "supervisor/secrets/stand_ins/stand_ins.h"

namespace licol::wrap {

class SettingsCopier {
 public:
  // `known` are the keys that the policy names. Those that it finds, it adds to `found`.
  SettingsCopier(const policy::Policy& policy, const secrets::Replacer& replacer, network::Keys known,
                 network::Keys& found)
      : policy_(policy), replacer_(replacer), known_(std::move(known)), found_(found) {}

  // Fails with the reason if it does not parse. The values in `kept` are stand-ins already.
  Result<std::string> copy_of(const std::string& path, std::string text, std::set<std::string> kept);

  // Tells the user of the keys that no request will get.
  void report(const Notify& notify) const;

 private:
  [[nodiscard]] std::string host_for(const secrets::Secret& secret) const;

  const policy::Policy& policy_;
  const secrets::Replacer& replacer_;
  network::Keys known_;
  network::Keys& found_;
  std::set<std::string> without_host_;
};

}  // namespace licol::wrap
