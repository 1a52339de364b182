#include "supervisor/report/traces.h"

#include "sandbox/os/text.h"

namespace licol::report {
namespace {

using journal::Json;

constexpr int kInternalSpan = 1;
constexpr int kStatusOk = 1;
constexpr int kStatusError = 2;
constexpr std::size_t kTraceIdDigits = 32;
constexpr std::size_t kSpanIdDigits = 16;

// The fields for which OpenTelemetry has names of its own.
constexpr std::array<std::pair<std::string_view, const char*>, 9> kConventionalNames{
    {{"licol.command", "process.command_args"},
     {"licol.folder", "process.working_directory"},
     {"licol.exit_code", "process.exit.code"},
     {"licol.host", "host.name"},
     {"licol.user", "user.name"},
     {"licol.model", "gen_ai.request.model"},
     {"licol.provider", "gen_ai.provider.name"},
     {"licol.usage.input", "gen_ai.usage.input_tokens"},
     {"licol.usage.output", "gen_ai.usage.output_tokens"}}};

// In protobuf's JSON, a 64-bit number is a string.
Json any_value(const Json& value) {
  if (value.is_boolean()) return {{"boolValue", value}};
  if (value.is_number_float()) return {{"doubleValue", value}};
  if (value.is_number()) return {{"intValue", value.dump()}};
  if (!value.is_structured()) return {{"stringValue", journal::text_of(value)}};
  Json values = Json::array();
  for (const auto& [key, inner] : value.items())
    values.push_back(value.is_array() ? any_value(inner) : Json{{"key", key}, {"value", any_value(inner)}});
  return {{value.is_array() ? "arrayValue" : "kvlistValue", {{"values", std::move(values)}}}};
}

void add_attributes(const Json& fields, const std::string& prefix, Json& attributes) {
  for (const auto& [field, value] : fields.items()) {
    std::string key = prefix + field;
    if (contains(std::array{"licol.seq", "licol.time", "licol.type", "licol.hash", "licol.licol"}, key))
      continue;
    if (value.is_object()) {
      add_attributes(value, key + '.', attributes);
      continue;
    }
    for (const auto& [ours, theirs] : kConventionalNames) {
      if (key == ours) key = theirs;
    }
    if (std::ranges::none_of(attributes, [&](const Json& known) { return known.at("key") == key; }))
      attributes.push_back({{"key", key}, {"value", any_value(value)}});
  }
}

std::string nanoseconds_of(const Json& record) {
  return std::to_string(journal::time_of(record));
}

// Ids come from the records' hashes, so a second export is the same trace.
Json open_span(const Json& record, const Json& start, const std::string& name) {
  const std::string trace = start.at("hash");
  Json span{{"traceId", trace.substr(0, kTraceIdDigits)},
            {"spanId", record.at("hash").get<std::string>().substr(kTraceIdDigits, kSpanIdDigits)},
            {"name", name},
            {"kind", kInternalSpan},
            {"startTimeUnixNano", nanoseconds_of(record)},
            {"attributes", Json::array()},
            {"events", Json::array()}};
  if (&record != &start) span["parentSpanId"] = trace.substr(kTraceIdDigits, kSpanIdDigits);
  return span;
}

}  // namespace

std::string traces_of(const journal::History& history) {
  const Json& start = history.contents.records.front();
  std::map<std::uint64_t, Json> spans{{0, open_span(start, start, "licol")}};
  for (const Json& record : history.contents.records) {
    const std::string type = record.at("type");
    const auto step = record.value("step", std::uint64_t{0});
    if (type == "step") spans[step] = open_span(record, start, record.at("kind"));
    Json& span = spans.at(spans.contains(step) ? step : 0);
    // Edits have no end, nor has what was killed. A step's later records are of what it left running.
    for (Json* open : {&span, &spans.at(0)}) {
      if (!open->contains("status")) (*open)["endTimeUnixNano"] = nanoseconds_of(record);
    }
    const bool ends = type == "end" || type == "step_end";
    if (ends)
      span["status"] = record.at("status") == name_of(RunStatus::passed)
                           ? Json{{"code", kStatusOk}}
                           : Json{{"code", kStatusError}, {"message", record.at("status")}};
    if (ends || contains(std::array{"start", "command", "agent", "step"}, type)) {
      add_attributes(record, "licol.", span["attributes"]);
      continue;
    }
    Json event{{"timeUnixNano", nanoseconds_of(record)}, {"name", type}, {"attributes", Json::array()}};
    add_attributes(record, "licol.", event["attributes"]);
    span["events"].push_back(std::move(event));
  }
  if (history.status() == name_of(RunStatus::crashed))
    spans.at(0)["status"] = {{"code", kStatusError}, {"message", "crashed"}};

  Json scope{{"scope", {{"name", "licol"}}}, {"spans", Json::array()}};
  for (auto& [step, span] : spans) scope["spans"].push_back(std::move(span));
  Json resource = Json::array();
  add_attributes({{"name", "licol"}, {"version", start.at("licol")}}, "service.", resource);
  const Json of_resource{{"resource", {{"attributes", resource}}}, {"scopeSpans", Json::array({scope})}};
  return journal::to_line({{"resourceSpans", Json::array({of_resource})}}) + '\n';
}

}  // namespace licol::report
