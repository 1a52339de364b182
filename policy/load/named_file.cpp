#include "policy/load/named_file.h"

#include "policy/syntax/paths.h"
#include "policy/syntax/source_file.h"

namespace licol::policy {
namespace {

// The project chooses where a path leads once it has entered the workspace, under whatever name.
bool passes_through_workspace(const Context& context, std::string_view path) {
  for (; path != "/"; path = parent_view_of(path)) {
    const auto real = real_path(std::string(path));
    if (real && is_within(*real, context.workspace)) return true;
  }
  return context.workspace == "/";
}

}  // namespace

Result<NamedFile> locate_file(const Context& context, const std::string& typed, const char* flag) {
  if (typed.empty()) return refuse({flag}, "the path is empty", "name a file");
  const bool from_home = typed.starts_with("~/") && !context.home.empty();
  const std::string path =
      absolute_path(context.current_folder, from_home ? context.home + typed.substr(1) : typed);
  const auto real = TRY(real_path(path));
  const bool is_projects = is_within(path, context.workspace) || passes_through_workspace(context, path);
  if (path == absolute_path(context.workspace, "licol.toml") && !is_within(real, context.workspace)) {
    return refuse({path, 0, Author::project}, "is a link that leads out of the workspace",
                  "replace it with a plain file, or pass --no-project");
  }
  return NamedFile{path, real, is_projects ? Author::project : Author::user};
}

bool may_quote_a_secret(const Context& context, const NamedFile& file, const Error& error) {
  return file.author == Author::project && error.line != 0 &&
         (is_link(file.path) || !is_within(file.real, context.workspace));
}

}  // namespace licol::policy
