// What git knows of secrets. It answers as licol-reader, and so can neither write nor start anything.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "supervisor/secrets/stand_ins/reader_client.h"

namespace licol::secrets {

class GitQuestions {
 public:
  // `program` is git. `settings` are the files that the repository's settings may include.
  GitQuestions(const Reader& reader, std::string program, std::string git_folder,
               const std::set<std::string>& settings)
      : reader_(reader),
        program_(std::move(program)),
        git_folder_(std::move(git_folder)),
        settings_(settings) {}

  // The object that the current commit has at each of these relative paths. Empty if git cannot tell.
  [[nodiscard]] std::map<std::string, std::string> committed(const std::vector<std::string>& paths) const;

  enum class Depth : std::uint8_t { recent, all };
  // The paths that commits and stashes have added. It skips what `tips` lead to, and brings them up to date.
  [[nodiscard]] std::set<std::string> added_paths(std::set<std::string>& tips, Depth depth) const;

  // Nothing if git cannot read it, or it is over 1 MiB.
  [[nodiscard]] std::optional<std::string> blob(const std::string& id) const;

  // The rest leave out the objects that a repository borrows, which a jail could change by another way.

  // The commits that all refs and reflogs name.
  [[nodiscard]] std::optional<std::set<std::string>> tips() const;
  struct Change {
    std::string_view path;
    std::string_view mode;  // In octal. Both are empty if the commit has deleted the file.
    std::string_view id;
    bool was_absent = false;  // From its parent.
  };
  // Of the commits that `tips` do not lead to, newest first, for as long as a few seconds last.
  void visit_changes(const std::set<std::string>& tips,
                     const std::function<void(const Change&)>& visit) const;
  [[nodiscard]] std::vector<std::string> folders_of_head() const;

 private:
  enum class Borrowed : std::uint8_t { read, left_out };
  [[nodiscard]] ReaderAnswer ask(std::vector<std::string> words, std::string_view input,
                                 std::uint32_t seconds, Borrowed borrowed = Borrowed::read) const;

  const Reader& reader_;
  std::string program_;
  std::string git_folder_;
  const std::set<std::string>& settings_;
};

}  // namespace licol::secrets
