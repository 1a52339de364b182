#include "supervisor/undo/revert/object_planner.h"

#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

// The id of a loose object with this name in a git folder, or an empty text.
std::string id_named(const std::string& name) {
  const std::vector<std::string_view> names = split(name, "/");
  const std::string id =
      names.size() == 3 && names[1].size() == 2 ? std::string(names[1]).append(names[2]) : "";
  return git::is_object_id(id) ? id : "";
}

}  // namespace

bool is_new_pack_file(const GitChange& object) {
  const std::string& name = object.place.name;
  return !object.change->before.status.exists() && object.change->after.status.exists() &&
         folder_of(name) == "objects/pack" && !name_of(name).starts_with('.');
}

Result<> plan_object(const GitChange& object, HostTree& tree, FilePlanner& files) {
  const Change& change = *object.change;
  const Snapshot now = TRY(tree.capture(object.path, HostTree::Digesting::take));
  if (change.before.status.exists()) {
    const bool is_missing = !now.status.exists() && change.before.contents != Contents::unchanged;
    return is_missing ? files.restore(object.path, change.before) : files.add_if_as_left(object.path, change);
  }
  // The run made it and removed it again. The user's commits of the meantime may need it.
  if (!change.gaps.empty() && !change.after.status.exists() && !now.status.exists())
    return files.restore(object.path, change.gaps.back().found);
  const std::string& name = object.place.name;
  const std::string id = id_named(name);
  if (!is_as_left(now, change.after) || !is_within(name, "objects")) return {};
  // The list of these may be older than the run.
  if (is_within(name, "objects/info/commit-graphs") && name.ends_with(".graph")) return {};
  const auto file = id.empty() ? fail("no object's name") : tree.open_to_read(object.path);
  if (!file || !git::is_loose_object(file->get(), id)) files.remove(object.path);
  return {};
}

Result<> plan_new_packs(const GitPlanning& planning, const std::vector<GitChange>& pack_files) {
  std::map<std::string, bool> is_sound;
  for (const GitChange& file : pack_files) {
    if (!is_untouched(file.change->after.status, planning.tree.status_of(file.path))) continue;
    const std::string name = name_of(file.path);
    const auto [verdict, is_new] = is_sound.try_emplace(name.substr(0, name.rfind('.')));
    if (is_new) verdict->second = TRY(planning.objects.is_sound_pack(verdict->first));
    if (!verdict->second) planning.files.remove(file.path);
  }
  return {};
}

}  // namespace licol::undo
