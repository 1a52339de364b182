#include "policy/syntax/origin.h"

#include <utility>

namespace licol::policy {

std::string describe(const Origin& origin) {
  return origin.line > 0 && !origin.file.empty() ? origin.file + ":" + std::to_string(origin.line)
                                                 : origin.file;
}

Error error_at(const Origin& origin, const std::string& problem, const std::string& suggestion) {
  std::string text = describe(origin);
  if (!text.empty()) text += ": ";
  text += problem;
  if (!suggestion.empty()) text += "; " + suggestion;
  return {.message = std::move(text), .line = origin.line};
}

tl::unexpected<Error> refuse(const Origin& origin, const std::string& problem,
                             const std::string& suggestion) {
  return tl::unexpected(error_at(origin, problem, suggestion));
}

}  // namespace licol::policy
