#include "supervisor/undo/record/editor.h"

#include <cstdio>

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"

namespace licol::undo {
namespace {

// A part's paths are in memory until it is sealed.
constexpr std::size_t kEditsOfPart = 16384;

}  // namespace

Result<> link_over(const Name& from, const Name& to) {
  const auto link_to = [&](const std::string& name) {
    return sys(linkat(from.folder, from.name.c_str(), to.folder, name.c_str(), 0), "link {}", to.name);
  };
  auto linked = link_to(to.name);
  if (failed_with(linked, EEXIST)) {
    const std::string passing = passing_name();
    TRY(link_to(passing));
    linked = sys(renameat(to.folder, passing.c_str(), to.folder, to.name.c_str()), "replace {}", to.name);
    unlinkat(to.folder, passing.c_str(), 0);  // It stays if both were one file already.
  }
  TRY(linked);
  return {};
}

Result<> Editor::make(std::string_view path, const Recorded& record, const Edit& edit) {
  if (change_tracker_ != nullptr && ++edits_ % kEditsOfPart == 0) {
    tree_.leave();
    change_tracker_->seal_step(step_);
  }
  // This unlocks the folders above before the recorder looks, which then leaves their modes alone.
  const Name name = TRY(tree_.find(path));
  if (change_tracker_ == nullptr) return edit(name);
  const std::string absolute = tree_.workspace().absolute(path);
  Status status = TRY(examine(name.folder, name.name));
  status.inode.born = 0;
  return change_tracker_->change(step_, {absolute}, [&](Recorder& recorder) {
    return record(recorder, absolute, status, [&] { return edit(name); });
  });
}

Result<> Editor::put(std::string_view path, const Edit& edit) {
  return make(path, &Recorder::replace, edit);
}

Result<> Editor::change(std::string_view path, Touch touch, const Edit& edit) {
  const Recorded record = [&](Recorder& recorder, const std::string& absolute, const Status& status,
                              const Act& act) { return recorder.change(absolute, status, touch, act); };
  return make(path, record, edit);
}

Result<> Editor::remove(std::string_view path) {
  const Status status = tree_.status_of(path);
  if (!status.exists()) return {};
  return make(path, &Recorder::remove, [&](const Name& name) -> Result<> {
    TRY(sys(unlinkat(name.folder, name.name.c_str(), status.type() == S_IFDIR ? AT_REMOVEDIR : 0),
            "remove {}", path));
    return {};
  });
}

// Two trees at once could each unlock the same folder, and the later one would leave it so. Hence the order.
Result<> Editor::rename(std::string_view from, std::string_view to) {
  const Status moved = tree_.status_of(from);
  const Recorded record = [&](Recorder& recorder, const std::string& absolute, const Status& replaced,
                              const Act& act) {
    const std::array moves{Move{tree_.workspace().absolute(from), absolute, moved}};
    return recorder.rename(moves, replaced, false, act);
  };
  return make(to, record, [&](const Name& target) -> Result<> {
    const auto renamed = other_tree_.find(from).and_then([&](const Name& source) {
      return sys(renameat(source.folder, source.name.c_str(), target.folder, target.name.c_str()),
                 "restore {}", to);
    });
    other_tree_.leave();
    TRY(renamed);
    return {};
  });
}

Result<> Editor::link(std::string_view from, std::string_view to) {
  return put(to, [&](const Name& target) {
    auto linked =
        other_tree_.find(from).and_then([&](const Name& source) { return link_over(source, target); });
    other_tree_.leave();
    return linked;
  });
}

}  // namespace licol::undo
