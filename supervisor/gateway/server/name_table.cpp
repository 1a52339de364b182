#include "supervisor/gateway/server/name_table.h"

#include "sandbox/netif/interfaces.h"

namespace licol::gateway {
namespace {

constexpr in_addr_t kFirstMadeUp = sandbox::kJailAddress + 256;
constexpr std::size_t kMostNames = 20'000;

}  // namespace

tl::expected<in_addr_t, Refusal> NameTable::address_of(const std::string& asked) {
  const auto refuse = [](Refusal refusal) { return tl::unexpected(std::move(refusal)); };
  const std::optional<std::string> host = policy::normal_host(asked);
  if (!host || policy::class_of_address(*host))
    return refuse(refusal_of_form(asked, "the name is malformed"));
  if (const auto known = addresses_.find(*host); known != addresses_.end()) return known->second;
  if (host->ends_with(".localhost") || host == "localhost") return INADDR_LOOPBACK;
  const policy::Decision decision = rules_.judge_host(*host);
  if (decision.verdict < (can_ask_ ? policy::Verdict::ask : policy::Verdict::allow))
    return refuse(refusal_by_rule(*host, decision, *host));
  if (names_.size() == kMostNames)
    return refuse(refusal_of_form(*host, fmt::format("a run may use {} names", kMostNames)));
  const auto added = addresses_.emplace(*host, kFirstMadeUp + names_.size()).first;
  names_.push_back(&added->first);
  return added->second;
}

std::string NameTable::host_at(in_addr_t address) const {
  if (address - kFirstMadeUp < names_.size()) return *names_[address - kFirstMadeUp];
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

}  // namespace licol::gateway
