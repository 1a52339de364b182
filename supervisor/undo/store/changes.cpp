#include "supervisor/undo/store/changes.h"

#include "supervisor/undo/store/compose.h"
#include "supervisor/undo/store/seal.h"

namespace licol::undo {
namespace {

Result<> recover(const Source& source, const std::string& folder, const Part& part,
                 const std::function<void(PathChange)>& visit) {
  const Workspace workspace = TRY(Workspace::open(source.workspace));
  HostTree tree(workspace);
  Store store(source.run_folder);
  std::vector<PathChange> logged = TRY(read_log(folder, part, tree));
  std::vector<PathChange> changes = TRY(seal(std::move(logged), folder, part, tree, store));
  for (PathChange& change : changes) visit(std::move(change));
  return {};
}

// The parts that were open when the run was killed come last: no other has had their paths since.
Result<> put_in_order(std::vector<StoredPart>& parts, const std::string& folder) {
  std::uint64_t last = 0;
  for (auto& [part, is_sealed] : parts) {
    if (part.step && part.order == 0) TRY(set_order(folder, part, last + 1));
    last = part.order;
  }
  return {};
}

tl::unexpected<Error> missing_from(const std::string& folder) {
  return fail("a list of changes is missing from {}, or was cut short", folder);
}

}  // namespace

Result<> visit_changes(const Source& source, StepRange steps, const PartVisitor& visit,
                       const std::function<void(StepNumber)>& end_part) {
  const Fd lock = TRY(source.expected && !source.is_locked ? lock_run(source.run_folder) : Fd());
  const std::string folder = data_folder_of(source.run_folder);
  std::vector<StoredPart> parts = TRY(list_parts(folder));
  if (source.expected) {
    const bool has_copies_alone = parts.empty() && Store(source.run_folder).highest_number() > 0;
    if (has_copies_alone || source.expected->parts.value_or(parts.size()) != parts.size())
      return missing_from(folder);
    TRY(put_in_order(parts, folder));
  }
  std::map<StepNumber, std::uint64_t> listed;
  for (const auto& [part, is_sealed] : parts) {
    const StepNumber step = part.step.value_or(0);
    if (!steps.has(step) || (!is_sealed && !source.expected)) continue;
    const auto count_and_visit = [&, &count = listed[step]](PathChange change) {
      if (!kind_of({change.before, change.after}).empty()) ++count;
      visit(step, std::move(change));
    };
    TRY(is_sealed ? read_part(folder, part, count_and_visit)
                  : recover(source, folder, part, count_and_visit));
    if (end_part) end_part(step);
  }
  if (!source.expected || source.expected->parts) return {};
  // Version 1 has no other check, and neither has a killed run.
  for (const auto& [step, count] : source.expected->listed_files) {
    if (steps.has(step) && listed[step] < count) return missing_from(folder);
  }
  return {};
}

Result<Changes> load_changes(const Source& source, StepRange steps) {
  Composer composer;
  TRY(visit_changes(
      source, steps, [&](StepNumber, PathChange change) { composer.add(std::move(change)); },
      [&](StepNumber) { composer.end_part(); }));
  return composer.finish(Store(source.run_folder));
}

}  // namespace licol::undo
