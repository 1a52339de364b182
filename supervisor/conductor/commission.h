// What `licol agent` adds to a run: its brief, and the furnishing of its jails.
#pragma once

#include "supervisor/conductor/brief.h"
#include "supervisor/git/shell.h"
#include "supervisor/run/furnish.h"

namespace licol::conductor {

constexpr const char* kToolProgram = "/run/licol/tool";

struct Commission {
  Brief brief;
  const Account& account;
  git::Shell& git;
  network::Keys keys;                      // The model's.
  std::vector<network::Keys> server_keys;  // In the order of the policy's servers, as is the next.
  std::vector<Json> server_settings;
  std::optional<Transcript> transcript;

  // Before the view is planned. Takes those keys out of all that the tools get.
  [[nodiscard]] Result<> take_keys(policy::Policy& policy, const Variables& host, Variables& variables);
  // `tools` is what the one jail of `licol run` would get.
  [[nodiscard]] Result<> furnish(Cells& cells, const Furnisher& furnisher, Furniture tools);
  // Before any jail runs, so that a run that is killed can be resumed from its first moment.
  [[nodiscard]] Result<> open_transcript(const policy::Loop& loop, journal::Record& record,
                                         network::Keys other_keys);
  [[nodiscard]] network::Keys all_keys() const;
  [[nodiscard]] Json describe(const policy::Loop& loop) const;
  // What the loop sends for the key.
  [[nodiscard]] std::string stand_in(const policy::Policy& policy) const;
};

}  // namespace licol::conductor
