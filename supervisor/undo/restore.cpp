#include "supervisor/undo/restore.h"

#include <cstdio>
#include <tuple>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

bool stays(const Step& step) {
  return (step.now.is_folder() && step.wanted.is_folder()) || step.wanted.contents == Contents::unchanged;
}

class Restorer {
 public:
  Restorer(const Fd& above, const std::string& workspace, const Store& store, Recorder* recorder)
      : workspace_(workspace),
        store_(store),
        recorder_(recorder),
        tree_(above, workspace, S_IWUSR | S_IXUSR),
        other_tree_(above, workspace, S_IWUSR | S_IXUSR) {}

  // Removals first, which make room. Folders get their modes last, when nothing more goes into them.
  Result<> restore(const std::map<std::string, Step>& steps) {
    for (const auto& [path, step] : steps) TRY(note(path, step.now.status.exists()));
    for (const auto& [path, step] : steps) {
      if (step.wanted.contents == Contents::moved) TRY(set_aside(step.wanted));
    }
    for (auto entry = steps.rbegin(); entry != steps.rend(); ++entry) {
      if (entry->second.now.status.exists() && !stays(entry->second)) TRY(remove(entry->first));
    }
    for (const auto& [path, step] : steps) {
      if (step.wanted.status.exists() && !stays(step)) TRY(create(path, step.wanted));
      if (step.wanted.contents == Contents::unchanged) TRY(set_attributes(path, step.wanted));
    }
    for (auto entry = steps.rbegin(); entry != steps.rend(); ++entry) {
      if (entry->second.wanted.is_folder()) TRY(set_attributes(entry->first, entry->second.wanted));
    }
    return {};
  }

 private:
  Result<> note(const std::string& path, bool exists) {
    return recorder_ == nullptr ? Result<>{} : recorder_->note(join(workspace_, path), exists);
  }

  // Two trees at once could each unlock the same folder, and the later one would leave it so. Hence the
  // order.
  template <typename Call>
  Result<> with_both(const std::string& from, const std::string& to, const Call& call) {
    const Name source = TRY(tree_.find(from));
    const auto done = other_tree_.find(to).and_then([&](const Name& target) {
      return sys(call(source.folder, source.name.c_str(), target.folder, target.name.c_str()), "restore {}",
                 to);
    });
    std::ignore = other_tree_.find("");
    TRY(done);
    return {};
  }

  Result<> set_aside(const Image& moved) {
    const Image waiting = TRY(tree_.capture(waiting_name(moved), Tree::Digest::skip));
    if (waiting.status.exists()) return {};
    TRY(note(moved.target, true));
    TRY(note(waiting_name(moved), false));
    return with_both(moved.target, waiting_name(moved), renameat);
  }

  Result<> remove(const std::string& path) {
    const Name found = TRY(tree_.find(path));
    const Status status = TRY(examine(found.folder, found.name));
    if (!status.exists()) return {};
    const auto act = [&]() -> Result<> {
      TRY(sys(unlinkat(found.folder, found.name.c_str(), status.type() == S_IFDIR ? AT_REMOVEDIR : 0),
              "remove {}", path));
      return {};
    };
    return recorder_ == nullptr ? act() : recorder_->replace(join(workspace_, path), status, act);
  }

  Result<> create(const std::string& path, const Image& image) {
    if (image.is_file()) return create_file(path, image);
    const auto [folder, name] = TRY(tree_.find(path));
    if (image.is_folder()) {
      TRY(sys(mkdirat(folder, name.c_str(), 0700), "restore {}", path));
      return {};
    }
    if (image.status.type() == S_IFLNK) {
      TRY(sys(symlinkat(image.target.c_str(), folder, name.c_str()), "restore {}", path));
      return set_modified(folder, name, image.status.modified);
    }
    TRY(sys(mknodat(folder, name.c_str(), image.status.type() | 0600, 0), "restore {}", path));
    return set_attributes(path, image);
  }

  Result<> create_file(const std::string& path, const Image& image) {
    if (image.contents == Contents::moved) {
      TRY(with_both(waiting_name(image), path, renameat));
      return set_attributes(path, image);
    }
    if (const auto first = restored_.find(image.number); first != restored_.end()) {
      return with_both(first->second, path, [](int from, const char* old_name, int to, const char* new_name) {
        return linkat(from, old_name, to, new_name, 0);
      });
    }
    const Name found = TRY(tree_.find(path));
    const Name saved = store_.name_of(image.number);
    const auto link = [&] {
      return linkat(saved.folder, saved.name.c_str(), found.folder, found.name.c_str(), 0) == 0;
    };
    // The very file, so that it is again one with its other names.
    if (image.status.links > 1 && store_.status_of(image.number).inode == image.status.inode && link()) {
      Image undated = image;
      undated.contents = Contents::unchanged;
      return set_attributes(path, undated);
    }
    auto copied = copy_to(found, image);
    if (lacks_room(copied)) {
      unlinkat(found.folder, found.name.c_str(), 0);
      if (recorder_ == nullptr && link()) copied = {};
    }
    if (!copied) return fail_with(copied.error().code, "restore {}", path);
    if (image.status.links > 1) restored_[image.number] = path;
    return set_attributes(path, image);
  }

  Result<> copy_to(const Name& found, const Image& image) const {
    const Fd source = TRY(store_.open(image.number));
    const Fd copy = TRY(open_at(found.folder, found.name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    return copy_contents(source, copy);
  }

  Result<> set_attributes(const std::string& path, const Image& image) {
    const Name found = TRY(tree_.find(path));
    const Fd file = TRY(open_at(found.folder, found.name, O_PATH | O_NOFOLLOW));
    const Status now = TRY(examine(file.get()));
    if (now.type() != image.status.type()) return fail("{} changed during the undo", path);
    const std::string itself = proc_path(file.get());
    if (now.group != image.status.group)
      std::ignore = chown(itself.c_str(), static_cast<uid_t>(-1), image.status.group);
    chmod(itself.c_str(), now.permissions() | S_IRUSR | S_IWUSR);  // Or user.* attributes cannot be set.
    write_xattrs(file, image.xattrs);
    TRY(sys(chmod(itself.c_str(), image.status.permissions()), "set the mode of {}", path));
    const bool is_dated = !image.is_folder() && image.contents != Contents::unchanged;
    return is_dated ? set_modified(file.get(), "", image.status.modified) : Result<>{};
  }

  const std::string& workspace_;
  const Store& store_;
  Recorder* recorder_;
  Tree tree_;
  Tree other_tree_;
  std::map<std::uint64_t, std::string> restored_;
};

}  // namespace

Result<> restore(const std::string& workspace, const Store& store, const Plan& plan, Recorder* recorder) {
  const Fd above = TRY(open_above(workspace));
  return Restorer(above, workspace, store, recorder).restore(plan.steps);
}

}  // namespace licol::undo
