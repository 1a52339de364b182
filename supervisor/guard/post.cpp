#include "supervisor/guard/post.h"

#include "sandbox/broker/explain.h"

namespace licol::guard {

template <typename Change>
Result<> Post::within_step(std::initializer_list<std::string_view> paths, const Change& change) {
  auto done = record_.ledger().change(step_of_ ? step_of_(sandbox::thread_being_served()) : 0, paths, change);
  // The jail's own call fails without words.
  if ((undo::lacks_room(done) || failed_with(done, EACCES)) && !done.error().message.empty())
    record_.could_not_save(done.error());
  return done;
}

Result<> Post::create(const Entry& entry, mode_t type, const Act& act) {
  return within_step({entry.path}, [&] { return warden_.create(entry, type, act); });
}

Result<> Post::change(const Entry& entry, sandbox::Aspect aspect, mode_t mode, const Act& act) {
  return within_step({entry.path}, [&] { return warden_.change(entry, aspect, mode, act); });
}

Result<> Post::remove(const Entry& entry, const Act& act) {
  return within_step({entry.path}, [&] { return warden_.remove(entry, act); });
}

Result<> Post::link(const Entry& from, const Entry& to, const Act& act) {
  TRY(within_step({from.path, to.path}, [&] { return warden_.link(from, to, act); }));
  if (step_of_) record_.ledger().note_link(step_of_(sandbox::thread_being_served()), from.status);
  return {};
}

Result<> Post::rename(const Entry& from, const Entry& to, bool exchange, const Act& act) {
  return within_step({from.path, to.path}, [&] { return warden_.rename(from, to, exchange, act); });
}

Result<> Post::install(const Entry& entry, const std::string& text, mode_t mode) {
  return within_step({entry.path}, [&] { return warden_.install(entry, text, mode); });
}

bool Post::has_older_names(const Status& file) {
  return step_of_ && file.links > 1 &&
         record_.ledger().has_older_names(step_of_(sandbox::thread_being_served()), file);
}

}  // namespace licol::guard
