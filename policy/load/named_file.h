// A file that the project or the command line names, and whose it is.
#pragma once

#include <string>

#include "policy/model/context.h"

namespace licol::policy {

struct NamedFile {
  std::string path;
  std::string real;
  Author author = Author::user;

  [[nodiscard]] bool is_same(const NamedFile& other) const {
    return real == other.real && author == other.author;
  }
};

// `flag` is blamed for an empty path.
[[nodiscard]] Result<NamedFile> locate_file(const Context& context, const std::string& typed,
                                            const char* flag = "--policy");

// A project's link may lead to a secret, and the parser's messages quote what they read.
[[nodiscard]] bool may_quote_a_secret(const Context& context, const NamedFile& file, const Error& error);

}  // namespace licol::policy
