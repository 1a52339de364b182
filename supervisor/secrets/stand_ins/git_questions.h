// What git knows of secrets. It answers as licol-reader, and so can neither write nor start anything.
#pragma once

#include <set>

#include "supervisor/secrets/stand_ins/reader_client.h"

namespace licol::secrets {

class GitQuestions {
 public:
  // `program` is git. `settings` are the files that the repository's settings may include.
  GitQuestions(const Reader& reader, std::string program, std::string top,
               const std::set<std::string>& settings)
      : reader_(reader), program_(std::move(program)), top_(std::move(top)), settings_(settings) {}

  // The object that the current commit has at each of these relative paths. Empty if git cannot tell.
  [[nodiscard]] std::map<std::string, std::string> committed(const std::vector<std::string>& paths) const;

  enum class Depth : std::uint8_t { recent, all };
  // The paths that commits and stashes have added. It skips what `tips` lead to, and brings them up to date.
  [[nodiscard]] std::set<std::string> added_paths(std::set<std::string>& tips, Depth depth) const;

 private:
  [[nodiscard]] Reader::GitAnswer ask(std::vector<std::string> words, std::string_view input,
                                      std::uint32_t seconds) const;

  const Reader& reader_;
  std::string program_;
  std::string top_;
  const std::set<std::string>& settings_;
};

}  // namespace licol::secrets
