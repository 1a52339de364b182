// What licol has stored, and reads again: undo's snapshots, journals, conversations and results.
#include "supervisor/undo/store/records.h"

#include "agent/session/transcript.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/eval/results.h"
#include "supervisor/host/digest.h"
#include "target.h"

namespace licol::fuzz {
namespace {

// Snapshots read back as they were written, and a file that is cut short has the first of them.
void fuzz_snapshots(const std::string& input) {
  const auto rewrite = [](std::string_view bytes) {
    std::string again(undo::kSnapshotsHeader);
    std::ignore = undo::read_records(memory_file(bytes).value(), [&](const undo::SnapshotRecord& record) {
      again += encode(record.kind, record.path, record.snapshot);
    });
    return again;
  };
  const std::string whole = rewrite(std::string(undo::kSnapshotsHeader) + input);
  check(rewrite(whole) == whole && whole.starts_with(rewrite(whole.substr(0, whole.size() / 2))));
  undo::Snapshot snapshot;
  snapshot.set_details({input, {{input, input}}, input});
  const std::string named =
      std::string(undo::kSnapshotsHeader) + encode(undo::RecordKind::after, input, snapshot);
  check(rewrite(named) == named);
}

// Gives each line the hash that a writer would, which no mutation could find.
std::string chained(const std::string& lines) {
  std::string text;
  std::string hash;
  for (const std::string_view body : split(lines, "\n")) {
    hash = sha256_of(hash.append(body));
    text += fmt::format("{},\"hash\":\"{}\"}}\n", body, hash);
  }
  return text;
}

// Each whole line is a record or a fault, and the loss of one is noticed.
void fuzz_journal(const std::string& input) {
  const auto read = [](const std::string& text) {
    return journal::read_journal(scratch_file("journal.jsonl", text))
        .value_or(journal::Contents{.fault = "newer"});
  };
  const std::string sound = chained(input);
  for (const std::string& text : {input, sound}) {
    const journal::Contents contents = read(text);
    check(contents.fault.empty() == std::cmp_equal(contents.records.size(), std::ranges::count(text, '\n')));
  }
  check(read(sound.substr(sound.find('\n') + 1)).records.empty());
}

// A run that goes on answers every call that was left open.
void fuzz_transcript(const std::string& input) {
  const std::string path = scratch_file("conversation.jsonl", chained(input));
  auto saved = session::read_transcript({"run", parent_of(path)});
  if (!saved) return;
  append(saved->state.messages, results_for_open_calls(saved->state));
  check(open_calls(saved->state.messages).empty());
}

void fuzz_results(const std::string& input) {
  const auto results = eval::read_results(scratch_file("results.json", input));
  if (!results) return;
  const std::string saved = protocol::to_text(as_json(*results));
  const auto again = eval::read_results(scratch_file("results.json", saved));
  check(again && protocol::to_text(as_json(*again)) == saved);
}

const Target kRecordsTarget(
    "records", {{'i', fuzz_snapshots}, {'j', fuzz_journal}, {'t', fuzz_transcript}, {'r', fuzz_results}});

}  // namespace
}  // namespace licol::fuzz
