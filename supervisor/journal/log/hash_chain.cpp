#include "supervisor/journal/log/hash_chain.h"

#include <chrono>
#include <limits>

#include <nlohmann/json.hpp>

#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "supervisor/host/digest.h"

namespace licol::journal {
namespace {

constexpr std::string_view kHashKey = R"(,"hash":")";

std::string sealed(std::string_view body, const std::string& hash) {
  return fmt::format("{}{}{}\"}}", body, kHashKey, hash);
}

}  // namespace

Result<ChainWriter> ChainWriter::create(const std::string& path) {
  Fd file = TRY(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600));
  const struct flock whole { .l_type = F_WRLCK, .l_whence = SEEK_SET };
  TRY(sys(fcntl(file.get(), F_SETLK, &whole), "lock {}", path));
  return ChainWriter(std::move(file));
}

Result<std::string> ChainWriter::append(std::string_view type, const Json& fields) {
  Json record{{"seq", records_ + 1}, {"time", format_time(wall_clock_now())}, {"type", type}};
  record.update(fields);
  std::string body = to_line(record);
  body.pop_back();  // The closing brace.
  std::string hash = sha256_of(last_hash_ + body);
  std::string line = sealed(body, hash) + '\n';
  if (const auto written = write_all(file_.get(), line); !written) {
    std::ignore = ftruncate(file_.get(), size_);
    return fail_with(written.error().code, "write the journal");
  }
  size_ += static_cast<off_t>(line.size());
  ++records_;
  last_hash_ = std::move(hash);
  line.pop_back();
  return line;
}

Result<Contents> read_journal(const std::string& path, int newest_version,
                              const std::function<void(Json&)>& trim) {
  const std::string text = TRY(read_file(AT_FDCWD, path, std::numeric_limits<std::size_t>::max()));
  Contents contents;
  std::string hash;
  for (std::string_view rest = text; !rest.empty() && contents.fault.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    contents.is_torn = line.size() == rest.size();
    if (contents.is_torn) break;
    rest.remove_prefix(line.size() + 1);
    Json record = Json::parse(line, nullptr, false);
    if (contents.records.empty() && record.is_object() && record.value("version", Json()) > newest_version)
      return fail("{} has version {}, and needs a newer licol", path, to_line(record["version"]));
    const std::string_view body = line.substr(0, line.rfind(kHashKey));
    hash = sha256_of(hash.append(body));
    if (record.is_object() && line == sealed(body, hash)) {
      if (trim) trim(record);
      contents.records.push_back(std::move(record));
    } else {
      contents.fault =
          fmt::format("line {} was changed, or one before it was removed", contents.records.size() + 1);
    }
  }
  return contents;
}

std::string to_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

// gmtime would first load the time zone.
std::string format_time(std::int64_t nanoseconds) {
  using namespace std::chrono;
  const sys_time<microseconds> time{microseconds(nanoseconds / 1000)};
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(), clock.subseconds().count());
}

std::int64_t time_of(const Json& record) {
  const auto& text = record.at("time").get_ref<const std::string&>();
  std::tm parts{};
  const char* fraction = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
  return fraction == nullptr ? 0 : (timegm(&parts) * 1'000'000 + std::strtoll(fraction, nullptr, 10)) * 1000;
}

}  // namespace licol::journal
