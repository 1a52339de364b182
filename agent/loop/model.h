// Asks the model, each time by the supervisor's leave.
#pragma once

#include "agent/loop/http.h"
#include "agent/loop/supervisor.h"

namespace licol::agent {

// The code of the error when the request is too large for the model.
constexpr int kOverflow = E2BIG;

class Model {
 public:
  Model(const LoopConfig& loop_config, Supervisor& supervisor, Screen& screen);

  // Tries again after a failure that may pass, for as long as the supervisor allows.
  [[nodiscard]] Result<Reply> ask(const Query& query, bool is_shown);

 private:
  const LoopConfig& loop_config_;
  Supervisor& supervisor_;
  Screen& screen_;
  const Api& api_;
  Http http_;
};

}  // namespace licol::agent
