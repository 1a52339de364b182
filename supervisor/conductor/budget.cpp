#include "supervisor/conductor/budget.h"

#include "supervisor/host/digest.h"

namespace licol::conductor {
namespace {

constexpr std::uint64_t kMostTokensOfOneReply = 1'000'000'000;  // So that no sum wraps round.

}  // namespace

std::optional<double> Budget::cost_of(const protocol::Usage& usage) const {
  const auto found = loop_.prices.find(loop_.model.value().value);
  if (found == loop_.prices.end()) return std::nullopt;
  const policy::Price& price = found->second.value;
  const auto times = [](std::uint64_t tokens, double dollars) {
    return static_cast<double>(tokens) * dollars;
  };
  return (times(usage.input, price.input) + times(usage.output, price.output) +
          times(usage.cache_read, price.cache_read) + times(usage.cache_write, price.cache_write)) /
         1e6;
}

protocol::Json Budget::priced(const protocol::Usage& usage) const {
  protocol::Json fields;
  protocol::Usage::fields(usage, [&](const char* name, std::uint64_t tokens) { fields[name] = tokens; });
  if (const std::optional<double> cost = cost_of(usage)) fields["cost"] = *cost;
  return fields;
}

protocol::Json Budget::spend(const protocol::Usage& usage) {
  protocol::Usage capped = usage;
  protocol::Usage::fields(capped, [](const char* /*name*/, std::uint64_t& tokens) {
    tokens = std::min(tokens, kMostTokensOfOneReply);
  });
  spent_ = {spent_.input + capped.input, spent_.output + capped.output, spent_.cache_read + capped.cache_read,
            spent_.cache_write + capped.cache_write};
  return priced(capped);
}

Result<> Budget::check() const {
  if (const auto& most = loop_.max_steps; most && steps_ >= most->value)
    return halt(Halt::budget, "the limit of {} steps ({}) was hit", most->value, describe(most->origin));
  if (const auto& most = loop_.max_tokens; most && spent_.total() >= most->value)
    return halt(Halt::budget, "the limit of {} tokens ({}) was hit, at {}", most->value,
                describe(most->origin), spent_.total());
  const double cost = cost_of(spent_).value_or(0);
  if (const auto& most = loop_.max_cost; most && cost >= most->value)
    return halt(Halt::budget, "the limit of ${} ({}) was hit, at ${:.4f}", most->value,
                describe(most->origin), cost);
  return {};
}

Result<> Budget::take_retry(const std::string& reason) {
  const policy::Setting<std::uint64_t>& most = loop_.retries.value();
  if (retries_++ < most.value) return {};
  return halt(Halt::stuck, "{}; the limit of {} retries ({}) was hit", reason, most.value,
              describe(most.origin));
}

Result<std::uint64_t> Budget::note_failure(const std::string& key, const std::string& what) {
  const policy::Setting<std::uint64_t>& most = loop_.repeats.value();
  const std::uint64_t count = ++failures_[sha256_of(key)];
  if (count < most.value) return count;
  return halt(Halt::stuck, "{} has failed {} times with no change in between (agent.repeats, {})", what,
              count, describe(most.origin));
}

void Budget::note_prompt() {
  note_change();
  forget_retries();
  if (loop_.max_steps && loop_.max_steps->origin.author == policy::Author::stock) steps_ = 0;
}

}  // namespace licol::conductor
