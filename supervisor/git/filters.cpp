#include "supervisor/git/filters.h"

#include "sandbox/os/text.h"

namespace licol::git {

bool is_conversion_setting(std::string_view key) {
  return key.starts_with("filter.") || key == "core.autocrlf" || key == "core.eol";
}

Result<Filters> Filters::start(Shell& shell, const Config& settings) {
  TRY(shell.run(R"(
rm -rf /tmp/origin /tmp/clone
git init -q --template= /tmp/origin
cat >>/tmp/origin/.git/config
cp -R /tmp/origin /tmp/clone)",
                {}, write_config(settings)));
  return Filters(shell);
}

Result<> Filters::add_file(const std::string& path, std::string_view contents) {
  TRY(shell_->run(R"(
mkdir -p "/tmp/origin/$2" "/tmp/clone/$2"
tee "/tmp/origin/$1" >"/tmp/clone/$1"
chmod +x "/tmp/origin/$1" "/tmp/clone/$1")",
                  {path, parent_of('/' + path)}, contents));
  return {};
}

Result<bool> Filters::has_filter(const std::string& path) {
  const std::string answers = TRY(shell_->run(
      R"(git -C /tmp/origin check-attr -z filter ident working-tree-encoding -- "$1")", {path}, ""));
  // The path, the attribute and its value, for each.
  const std::vector<std::string_view> fields = split(answers, {"\0", 1});
  for (std::size_t value = 2; value < fields.size(); value += 3) {
    if (fields[value] != "unspecified" && fields[value] != "unset") return true;
  }
  return false;
}

Result<std::string> Filters::clean(const std::string& path, std::string_view contents) {
  return shell_->run(
      R"(cd /tmp/origin; id=$(git hash-object -w --stdin --path="$1"); git cat-file blob "$id")", {path},
      contents);
}

Result<std::string> Filters::smudge(const std::string& path, std::string_view contents) {
  return shell_->run(
      R"(cd /tmp/clone; id=$(git hash-object -w --stdin --no-filters); git cat-file --filters --path="$1" "$id")",
      {path}, contents);
}

}  // namespace licol::git
