#include "supervisor/patch/conversion.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/undo/store/git_paths.h"

namespace licol::patch {

Conversion::Conversion(const Sides& sides, git::Shell& shell, git::Config users_settings)
    : sides_(sides), shell_(shell), settings_(std::move(users_settings)) {
  const std::string common = undo::common_folder_of(sides.git_folder_of(""));
  const auto own = git::parse_config(sides.read_git_file(Side::before, undo::path_in(common, "config")));
  for (const git::ConfigEntry& entry : own.value_or(git::Config{})) {
    if (git::is_conversion_setting(entry.key)) settings_.push_back(entry);
  }
  may_change_line_ends_ = last_value(settings_, "core.autocrlf").value_or("false") != "false";
  read_attributes(undo::path_in(common, "info/attributes"), ".git/info/attributes");
}

void Conversion::read_attributes(const std::string& file, const std::string& place) {
  std::string text = sides_.read(Side::before, file, kSmallFileBytes).value_or("");
  const auto has = [&](std::string_view word) { return contains(text, word); };
  may_filter_ = may_filter_ || has("filter") || has("ident") || has("working-tree-encoding");
  may_change_line_ends_ = may_change_line_ends_ || has("text") || has("eol") || has("crlf");
  if (!text.empty()) unsent_files_.emplace_back(place, std::move(text));
}

Result<git::Filters*> Conversion::prepare() {
  if (!filters_) {
    const std::size_t attribute_files = unsent_files_.size();
    // A filter may be a script of the repository's. It gets no other file from there, and so no secret.
    const git::Index index = sides_.read_index(Side::before, sides_.git_folder_of("")).value_or(git::Index{});
    for (const git::ConfigEntry& entry : settings_) {
      const std::string command = entry.value.value_or("");
      for (const std::string_view word : split(command, " \t'\"")) {
        const std::string path(word.starts_with("./") ? word.substr(2) : word);
        if (path.starts_with('/') || contains(path, "..") ||
            !std::ranges::binary_search(index.entries, path, {}, &git::IndexEntry::path)) {
          continue;
        }
        unsent_files_.emplace_back(path, sides_.read(Side::before, path, kSmallFileBytes).value_or(""));
      }
    }
    TRY(unsent_files_.size() > attribute_files ? shell_.open_for_untrusted_code()
                                               : shell_.open(sides_.versions.tree().workspace().path(), {}));
    filters_ = TRY(git::Filters::start(shell_, settings_));
  }
  for (const auto& [path, contents] : std::exchange(unsent_files_, {}))
    TRY(filters_->add_file(path, contents));
  return &*filters_;
}

Result<> Conversion::convert(const std::string& path, std::optional<git::Version>& before,
                             std::optional<git::Version>& after) {
  for (std::string folder = undo::folder_of(path); seen_folders_.insert(folder).second;
       folder = undo::folder_of(folder))
    read_attributes(undo::path_in(folder, ".gitattributes"), undo::path_in(folder, ".gitattributes"));
  const auto is_file = [](const std::optional<git::Version>& version) {
    return version && S_ISREG(version->mode);
  };
  const auto has_returns = [&](const std::optional<git::Version>& version) {
    return may_change_line_ends_ && is_file(version) && contains(version->contents, "\r\n");
  };
  const bool may_differ = has_returns(before) || has_returns(after);
  if (!may_differ && !may_filter_) return {};
  git::Filters* filters = TRY(prepare());
  const bool needs_git = TRY(may_differ ? true : filters->has_filter(path));
  if (!needs_git) return {};
  const bool has_same_contents = is_file(before) && is_file(after) && before->contents == after->contents;
  if (is_file(before)) before->contents = TRY(filters->clean(path, before->contents));
  if (!is_file(after)) return {};
  std::string cleaned = TRY(filters->clean(path, after->contents));
  // Otherwise the patch has to bring the contents itself, as for LFS. Filters pass such contents through.
  if (has_same_contents || cleaned == after->contents || filters->smudge(path, cleaned) == after->contents)
    after->contents = std::move(cleaned);
  return {};
}

}  // namespace licol::patch
