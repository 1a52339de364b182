// What a jail sends to the ssh-agent.
#include "supervisor/ssh/filter/session.h"
#include "target.h"

namespace licol::ssh {
namespace {

// With no server's signature and no commit, nothing is ever listed or signed.
void fuzz_agent_message(const std::string& input) {
  const std::optional<Request> request = Session("object 0").take(input).request;
  fuzz::check(!request || request->kind == Request::Kind::sign_other);
}

const fuzz::Target kSshTarget("ssh", fuzz_agent_message);

}  // namespace
}  // namespace licol::ssh
