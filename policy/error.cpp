#include "policy/error.h"

#include <utility>

namespace licol::policy {

std::string describe(const Origin& origin) {
  return origin.line > 0 ? origin.file + ":" + std::to_string(origin.line) : origin.file;
}

std::string describe(const Error& error) {
  std::string text = describe(error.origin);
  if (!text.empty()) text += ": ";
  text += error.problem;
  if (!error.suggestion.empty()) text += "; " + error.suggestion;
  return text;
}

tl::unexpected<Error> refuse(Origin origin, std::string problem, std::string suggestion) {
  return tl::unexpected(Error{std::move(origin), std::move(problem), std::move(suggestion)});
}

}  // namespace licol::policy
