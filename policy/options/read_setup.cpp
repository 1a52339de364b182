// The overloads of ValueReader for [setup].
#include "policy/options/value_reader.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy {
namespace {

Result<> check_setup_path(const std::string& path, const Origin& origin) {
  const std::string enclosed = path + '/';
  const auto has = [&](const char* part) { return contains(enclosed, part); };
  if ((path.starts_with("~/") || path.starts_with('/')) && !has("//") && !has("/./") && !has("/../"))
    return {};
  return refuse(origin, excerpt(path) + " is not a plain path from your home or the root",
                R"(write it like "~/.tool/versions", with no slash at its end)");
}

}  // namespace

Result<> ValueReader::read(const SetupPathsKey& key, const Node& node, Strings& paths) const {
  TRY(read_strings(key, node, paths));
  for (const auto& [path, origin] : paths) TRY(check_setup_path(path, origin));
  return {};
}

Result<> ValueReader::read(const SetupFilesKey& key, const Node& node,
                           std::map<std::string, Strings>& files) const {
  TRY(expect(key, node, {Node::Type::table}, R"({ "~/.toolrc" = ["registry"] })"));
  for (const Node& file : node.children) {
    TRY(check_setup_path(file.key, origin_of(file)));
    TRY(read_strings({"setup.files", file.key}, file, files[file.key]));
  }
  return {};
}

Result<> ValueReader::read(const SetupTextsKey& key, const Node& node, UserSetup::Texts& texts) const {
  TRY(expect(key, node, {Node::Type::table}, R"({ "NAME" = "text" })"));
  TRY(check_entries(key, node, kMaxEntryBytes));
  for (const Node& entry : node.children) texts[entry.key] = {entry.text, origin_of(entry)};
  return {};
}

Result<> ValueReader::read(const SetupFoldersKey& key, const Node& node, UserSetup::Texts& folders) const {
  TRY(read(SetKey{{{key.table, key.name}}}, node, folders));
  for (const auto& [name, folder] : folders) TRY(check_setup_path(folder.value, folder.origin));
  return {};
}

}  // namespace licol::policy
