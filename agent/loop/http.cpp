#include "agent/loop/http.h"

#include "agent/loop/interrupt.h"
#include "agent/model/curl.h"
#include "sandbox/os/text.h"

namespace licol::agent {
namespace {

constexpr long kSecondsOfSilence = 600;  // A model may think, or load, for minutes before its first byte.
constexpr std::size_t kLongestErrorBody = 64 << 10;

}  // namespace

Http::Http(std::string url, const std::vector<std::string>& headers) : url_(std::move(url)) {
  for (const char* header : {"Content-Type: application/json", "Accept: text/event-stream", "Expect:"})
    headers_ = curl_slist_append(headers_, header);
  for (const std::string& header : headers) headers_ = curl_slist_append(headers_, header.c_str());
  prepare_transfer(easy_, url_, headers_);
  curl_easy_setopt(easy_, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(easy_, CURLOPT_LOW_SPEED_TIME, kSecondsOfSilence);
  curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, error_.data());
  curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, &Http::take_bytes);
  curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
}

Http::~Http() {
  curl_easy_cleanup(easy_);
  curl_multi_cleanup(multi_);
  curl_slist_free_all(headers_);
}

std::size_t Http::take_bytes(char* bytes, std::size_t /*size*/, std::size_t count, void* self) {
  Http& http = *static_cast<Http*>(self);
  if (is_event_stream(http.easy_)) return http.decoder_->add({bytes, count}) ? count : 0;
  return http.other_body_.append(bytes, count).size() < kLongestErrorBody ? count : 0;
}

CURLcode Http::transfer() {
  curl_multi_add_handle(multi_, easy_);
  curl_waitfd interrupt{interrupt_fd(), CURL_WAIT_POLLIN, 0};
  for (int running = 1; curl_multi_perform(multi_, &running) == CURLM_OK && running > 0 && !is_interrupted();)
    curl_multi_poll(multi_, &interrupt, interrupt.fd < 0 ? 0 : 1, 1000, nullptr);
  int left = 0;
  const CURLMsg* done = curl_multi_info_read(multi_, &left);
  const CURLcode code = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
  curl_multi_remove_handle(multi_, easy_);
  return code;
}

Failure Http::refusal(long status) const {
  if (status == 200)
    return {Failure::Kind::fatal, url_ + " answers with no event stream; check --base-url and --provider"};
  Failure failure = failure_of(status, other_body_);
  if (status == 404) failure.reason += " (at " + url_ + ")";
  const std::string advice = header_of(easy_, "x-should-retry");
  if (!advice.empty() && failure.kind != Failure::Kind::overflow)
    failure.kind = advice == "true" ? Failure::Kind::transient : Failure::Kind::fatal;
  curl_off_t seconds = 0;
  curl_easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &seconds);
  failure.wait = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, INT32_MAX));
  if (const auto exact = parse_number<std::uint32_t>(header_of(easy_, "retry-after-ms")))
    failure.wait = std::chrono::milliseconds(*exact);
  return failure;
}

tl::expected<Reply, Failure> Http::post(const std::string& body, Decoder& decoder) {
  decoder_ = &decoder;
  other_body_.clear();
  curl_easy_setopt(easy_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, body.data());
  const CURLcode code = transfer();
  if (is_event_stream(easy_)) return decoder.finish();
  const long status = status_of_transfer(easy_);
  if (status > 200 || (status == 200 && code == CURLE_OK)) return tl::unexpected(refusal(status));
  return tl::unexpected(Failure{Failure::Kind::transient,
                                fmt::format("cannot reach {}: {}", url_,
                                            error_.front() != 0 ? error_.data() : curl_easy_strerror(code))});
}

}  // namespace licol::agent
