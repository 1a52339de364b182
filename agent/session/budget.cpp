#include "agent/session/budget.h"

#include "supervisor/host/digest.h"

namespace licol::session {
namespace {

constexpr std::uint64_t kMostTokensOfOneReply = 1'000'000'000;  // So that no sum wraps round.

protocol::Json priced(const protocol::Usage& usage, std::optional<double> cost) {
  protocol::Json fields;
  protocol::Usage::fields(usage, [&](const char* name, std::uint64_t tokens) { fields[name] = tokens; });
  if (cost) fields["cost"] = *cost;
  return fields;
}

}  // namespace

std::optional<double> Budget::cost_of(const protocol::Usage& usage) const {
  const auto found = loop_.prices.find(model_);
  if (found == loop_.prices.end()) return std::nullopt;
  const policy::Price& price = found->second.value;
  const auto times = [](std::uint64_t tokens, double dollars) {
    return static_cast<double>(tokens) * dollars;
  };
  return (times(usage.input, price.input) + times(usage.output, price.output) +
          times(usage.cache_read, price.cache_read) + times(usage.cache_write, price.cache_write)) /
         1e6;
}

protocol::Json Budget::spend(const protocol::Usage& usage) {
  protocol::Usage capped = usage;
  protocol::Usage::fields(capped, [](const char* /*name*/, std::uint64_t& tokens) {
    tokens = std::min(tokens, kMostTokensOfOneReply);
  });
  const std::scoped_lock lock(totals_->mutex);
  protocol::Usage& spent = totals_->spent;
  spent = {spent.input + capped.input, spent.output + capped.output, spent.cache_read + capped.cache_read,
           spent.cache_write + capped.cache_write};
  const std::optional<double> cost = cost_of(capped);
  if (cost) totals_->cost = totals_->cost.value_or(0) + *cost;
  return priced(capped, cost);
}

protocol::Json Budget::total() const {
  const std::scoped_lock lock(totals_->mutex);
  return priced(totals_->spent, totals_->cost);
}

Result<> Budget::take_step() {
  const std::scoped_lock lock(totals_->mutex);
  TRY(check());
  count_step();
  return {};
}

void Budget::count_step() {
  const std::scoped_lock lock(totals_->mutex);
  ++totals_->steps;
}

Result<> Budget::take_turn() {
  if (most_turns_ != 0 && ++turns_ > most_turns_)
    return halt(ErrorKind::stuck, "its limit of {} turns was hit", most_turns_);
  return check();
}

void Budget::end_all(const Error& why) {
  const std::scoped_lock lock(totals_->mutex);
  totals_->is_open = tl::unexpected(why);
}

Result<> Budget::check() const {
  const std::scoped_lock lock(totals_->mutex);
  if (!totals_->is_open) return totals_->is_open;
  if (const auto& most = loop_.max_steps; most && totals_->steps >= most->value)
    return halt(ErrorKind::budget, "the limit of {} steps ({}) was hit", most->value, describe(most->origin));
  if (const auto& most = loop_.max_tokens; most && totals_->spent.total() >= most->value)
    return halt(ErrorKind::budget, "the limit of {} tokens ({}) was hit, at {}", most->value,
                describe(most->origin), totals_->spent.total());
  const double cost = totals_->cost.value_or(0);
  if (const auto& most = loop_.max_cost; most && cost >= most->value)
    return halt(ErrorKind::budget, "the limit of ${} ({}) was hit, at ${:.4f}", most->value,
                describe(most->origin), cost);
  return {};
}

Result<> Budget::take_retry(const std::string& reason) {
  const policy::Setting<std::uint64_t>& most = loop_.retries.value();
  if (retries_++ < most.value) return {};
  return halt(ErrorKind::out_of_retries, "{}; the limit of {} retries ({}) was hit", reason, most.value,
              describe(most.origin));
}

Result<std::uint64_t> Budget::note_failure(const std::string& key, const std::string& what) {
  const policy::Setting<std::uint64_t>& most = loop_.repeats.value();
  const std::uint64_t count = ++failures_[sha256_of(key)];
  if (count < most.value) return count;
  return halt(ErrorKind::stuck, "{} has failed {} times with no change in between (agent.repeats, {})", what,
              count, describe(most.origin));
}

void Budget::note_prompt() {
  note_change();
  forget_retries();
  totals_->is_open = {};
  if (loop_.max_steps && loop_.max_steps->origin.author == policy::Author::stock) totals_->steps = 0;
}

}  // namespace licol::session
