// Posts to the model's server, over one connection for as long as that lasts.
#pragma once

#include <curl/curl.h>

#include "agent/model/api.h"

namespace licol::agent {

class Http {
 public:
  Http(std::string url, const std::vector<std::string>& headers);
  Http(const Http&) = delete;
  ~Http();

  // An interrupt ends it as a cut stream does.
  [[nodiscard]] tl::expected<Reply, Failure> post(const std::string& body, Decoder& decoder);

 private:
  static std::size_t take_bytes(char* bytes, std::size_t size, std::size_t count, void* self);
  [[nodiscard]] CURLcode transfer();
  [[nodiscard]] Failure refusal(long status) const;

  std::string url_;
  CURL* easy_ = curl_easy_init();
  CURLM* multi_ = curl_multi_init();
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_{};
  Decoder* decoder_ = nullptr;
  std::string other_body_;  // Of a reply that is no stream.
};

}  // namespace licol::agent
