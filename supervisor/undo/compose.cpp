#include "supervisor/undo/compose.h"

namespace licol::undo {
namespace {

// The images whose contents were left in the workspace, by the path that they are at.
using Lodgers = std::multimap<std::string, std::string>;

// A later part has changed that path, and has the contents now.
void follow_contents(const Changes& part, Changes& all, Lodgers& lodgers) {
  Lodgers moved_on;
  for (const auto& [path, change] : part) {
    const Image& found = change.before;
    if (found.contents == Contents::unchanged) continue;
    while (auto lodger = lodgers.extract(path)) {
      Image& image = all.at(lodger.mapped()).before;
      image.contents = found.is_file() ? found.contents : Contents::lost;
      image.number = found.number;
      image.target = found.target;
      if (image.contents == Contents::moved) moved_on.emplace(image.target, lodger.mapped());
    }
  }
  lodgers.merge(moved_on);
}

}  // namespace

Changes compose(std::vector<Changes> parts, const Store& store) {
  if (parts.size() == 1) return std::move(parts.front());
  Changes all;
  Lodgers lodgers;
  for (Changes& part : parts) {
    follow_contents(part, all, lodgers);
    for (auto& [path, change] : part) {
      const auto [known, is_first] = all.try_emplace(path, change);
      known->second.after = std::move(change.after);
      if (is_first && change.before.contents == Contents::unchanged) lodgers.emplace(path, path);
      if (is_first && change.before.contents == Contents::moved) lodgers.emplace(change.before.target, path);
    }
  }
  for (auto& [path, change] : all) {
    auto& [before, after] = change;
    if (before.contents == Contents::moved && before.target == path) before.contents = Contents::unchanged;
    const bool may_be_back = before.is_file() && before.contents == Contents::saved &&
                             before.digest.empty() && !after.digest.empty() &&
                             before.status.size == after.status.size;
    if (may_be_back) before.digest = store.open(before.number).and_then(digest_of).value_or("");
  }
  std::erase_if(all, [](const auto& entry) { return is_no_change(entry.second); });
  return all;
}

}  // namespace licol::undo
