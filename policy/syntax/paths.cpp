#include "policy/syntax/paths.h"

#include <algorithm>

#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

void append_names(std::string& normal, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name == "..") {
      if (!normal.empty()) normal.erase(normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      normal.append("/").append(name);
    }
  }
}

// Takes `NAME` or `{NAME}`. Returns nothing if neither is there.
std::string_view take_variable(std::string_view& text) {
  const bool braced = take_start(text, "{");
  std::size_t length = 0;
  while (is_word(text.substr(length, 1), "_")) ++length;
  const std::string_view name = text.substr(0, length);
  text.remove_prefix(length);
  if (braced && !take_start(text, "}")) return {};
  return name;
}

}  // namespace

std::string absolute_path(std::string_view folder, std::string_view path) {
  std::string normal;
  if (!path.starts_with('/')) append_names(normal, folder);
  append_names(normal, path);
  return normal.empty() ? "/" : normal;
}

std::string_view parent_view_of(std::string_view path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

Result<Expansion> expand(std::string_view text, const std::string& home,
                         const std::map<std::string, std::string>* variables, const Origin& origin) {
  Expansion expansion;
  std::string_view rest = text;
  if (text == "~" || text.starts_with("~/")) {
    expansion = {home, home.empty() ? "HOME" : ""};
    rest.remove_prefix(1);
  } else if (text.starts_with('~')) {
    return refuse(origin, excerpt(text) + " names another user's home",
                  "write the full path, or start with ./");
  }
  while (variables != nullptr && contains(rest, '$')) {
    expansion.text += rest.substr(0, rest.find('$'));
    rest.remove_prefix(rest.find('$') + 1);
    if (take_start(rest, "$")) {
      expansion.text += '$';
      continue;
    }
    const std::string name(take_variable(rest));
    if (name.empty()) {
      return refuse(origin, excerpt(text) + " has a $ that names no variable",
                    "write $NAME or ${NAME}, or $$ for a dollar sign");
    }
    if (const auto found = variables->find(name); found != variables->end() && !found->second.empty()) {
      expansion.text += found->second;
    } else {
      expansion.missing = name;
    }
  }
  expansion.text += rest;
  return expansion;
}

}  // namespace licol::policy
