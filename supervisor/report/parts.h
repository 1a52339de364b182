// The pieces that the top of a report and its steps both show.
#pragma once

#include "supervisor/report/diffs.h"
#include "supervisor/report/html.h"
#include "supervisor/report/step_records.h"

namespace licol::report {

// The style for a status: "good", "bad" or "warn".
[[nodiscard]] const char* tone_of(const std::string& status);
[[nodiscard]] std::string format_milliseconds(const Json& milliseconds);
// In and out, cached or not.
[[nodiscard]] std::uint64_t count_tokens(const Json& usage);
[[nodiscard]] bool is_refusal(const Json& record);

// Each is empty if it has nothing to show.
[[nodiscard]] Html show_files(const Diffs& diffs, std::optional<Group> group = std::nullopt);
[[nodiscard]] Html show_text(const std::string& text);
[[nodiscard]] Html show_event(const Json& record);  // An item of a list.
[[nodiscard]] Html show_output(const Json& ending);

// Where a run lies in time, in nanoseconds.
struct Span {
  std::int64_t began = 0;
  std::int64_t length = 1;
};

[[nodiscard]] Html show_step_records(const StepRecords& step_records, const Diffs& diffs, Span run);

}  // namespace licol::report
