// Stand-in files: a copy in the same format, with a stand-in of the same shape for each secret value.
#pragma once

#include <set>

#include "supervisor/secrets/stand_ins/credentials.h"
#include "supervisor/secrets/stand_ins/reader_client.h"

namespace licol::secrets {

struct Replaced : Secret {
  std::string stand_in;
};

struct Copy {
  std::string text;
  std::vector<Replaced> secrets;
  Parsed parsed;  // What else the reader has found.

  // Adds those that have a host, for the gateway to swap back. Their names are those of no variable.
  void add_keys_to(network::Keys& keys, const std::string& path) const;
};

// For many threads.
class Replacer {
 public:
  // A value that is one of `keys` gets that key's stand-in.
  Replacer(Reader reader, const policy::Files& files, const network::Keys& keys);

  // The same file gives the same copy in each run. Fails with the reason if it does not parse. With a
  // `workspace`, settings lose what they say of other folders. The values in `kept` are no secrets.
  Result<Copy> copy_of(Format format, const std::string& path, std::string text,
                       const std::string& workspace = {}, const std::set<std::string>& kept = {}) const;

  // With only the selected keys.
  Result<Copy> selection_of(Format format, const std::string& path, std::string text,
                            Selection selection) const;

  [[nodiscard]] const Reader& reader() const { return reader_; }

 private:
  Result<Copy> copy_by(const ParseRequest& request, const std::string& path,
                       const std::set<std::string>& kept) const;

  Reader reader_;
  std::vector<std::string> revealed_;
  std::map<std::string, std::string> stand_in_of_key_;  // By the key's SHA-256.
};

}  // namespace licol::secrets
