#include "policy/load/layer_reader.h"

#include <fcntl.h>

#include <utility>

#include <fmt/format.h>

#include "policy/model/stock.h"
#include "policy/options/merge.h"
#include "policy/syntax/source_file.h"
#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::policy {
namespace {

constexpr std::size_t kMaxExtendsDepth = 8;
constexpr std::size_t kMostProfiles = 200;
constexpr std::size_t kLongestProfileName = 64;

void add_once(std::vector<std::string>& texts, const std::string& text) {
  if (!contains(texts, text)) texts.push_back(text);
}

Result<Layer> parse(std::string_view text, const Origin& file, const Context& context, Loaded& loaded) {
  auto layer = TRY(read_layer(text, file, context));
  for (const std::string& notice : layer.notices) add_once(loaded.notices, notice);
  return layer;
}

// Only what comes before the first table is parsed, since every run pays for this.
bool applies_to(std::string_view text, const std::set<std::string>& files) {
  const std::string_view top = text.substr(0, text.find("\n["));
  if (!contains(top, "when")) return false;
  for (const Node& key : parse_document(std::string(top) + '\n', {}).value_or(Node{}).children) {
    const auto is_there = [&](const Node& sign) { return files.contains(sign.text); };
    if (key.key == "when" && std::ranges::any_of(key.children, is_there)) return true;
  }
  return false;
}

tl::unexpected<Error> unknown_profile(const Setting<std::string>& name, const Context& context) {
  std::vector<std::string_view> stock;
  for (const StockProfile& profile : stock_profiles()) stock.push_back(profile.name);
  const std::string_view close = nearest(name.value, stock);
  return refuse(name.origin, "there is no profile named " + quote(name.value),
                close.empty() ? fmt::format("create {}/profiles/{}.toml, or use a stock one: {}",
                                            context.user_config, name.value, fmt::join(stock, ", "))
                              : fmt::format("did you mean {}?", quote(close)));
}

}  // namespace

Result<Layer> LayerReader::read_file(const std::string& path, Author author) {
  const Origin file{path, 0, author};
  const auto real = TRY(real_path(path));
  const auto text = TRY(read_policy_file(real, file));
  add_once(loaded_.policy.sources, path);
  add_once(loaded_.policy.sources, real);
  return parse(text, file, context_, loaded_);
}

Result<Layer> LayerReader::collect_file(const std::string& path, Author author) {
  auto own = TRY(read_file(path, author));
  if (author != Author::project) return with_profiles(std::move(own));
  // A project's profiles may be left out or overridden, so they do not count as applied for later layers.
  return LayerReader(*this).with_profiles(std::move(own));
}

Result<Layer> LayerReader::collect_profile(const Setting<std::string>& name) {
  if (name.value.size() > kLongestProfileName || !is_word(name.value, "_-")) {
    return refuse(name.origin, excerpt(name.value) + " is not a profile's name",
                  "use up to 64 letters, digits, - and _; give a file with --policy");
  }
  if (contains(chain_, name.value)) {
    return refuse(
        name.origin,
        fmt::format("profiles extend each other in a cycle: {} -> {}", fmt::join(chain_, " -> "), name.value),
        "remove this entry of extends");
  }
  if (!applied_.insert(name.value).second) return Layer{};
  if (applied_.size() > kMostProfiles)
    return refuse(name.origin, fmt::format("the policy has more than {} profiles", kMostProfiles),
                  "join some");
  if (chain_.size() == kMaxExtendsDepth) {
    return refuse(name.origin, fmt::format("profiles extend each other more than {} deep", kMaxExtendsDepth),
                  "list them side by side in one extends");
  }
  auto own = TRY(read_profile(name));
  chain_.push_back(name.value);
  auto layer = with_profiles(std::move(own));
  chain_.pop_back();
  return layer;
}

Result<Layer> LayerReader::read_profile(const Setting<std::string>& name) {
  // What a project asks for is the project's, whoever wrote it.
  const auto author_for = [&name](Author writer) {
    return name.origin.author == Author::project ? Author::project : writer;
  };
  for (const auto& [folder, writer] : {std::pair{&context_.user_config, Author::user},
                                       std::pair{&context_.system_config, Author::administrator}}) {
    if (folder->empty() || name.value == "default") continue;
    const std::string path = *folder + "/profiles/" + name.value + ".toml";
    if (may_exist(path)) return read_file(path, author_for(writer));
  }
  for (const StockProfile& profile : stock_profiles()) {
    if (profile.name != name.value) continue;
    Layer layer =
        TRY(parse(profile.text, {"stock:" + name.value, 0, author_for(Author::stock)}, context_, loaded_));
    // A project would get this part by holding the right file, so it needs no trust.
    if (name.origin.author == Author::project)
      merge(loaded_.policy, Layer{{.setup = std::exchange(layer.setup, {})}});
    return layer;
  }
  return unknown_profile(name, context_);
}

std::set<std::string> LayerReader::profiles_for(const std::set<std::string>& files) const {
  std::set<std::string> names;
  for (const StockProfile& profile : stock_profiles()) {
    if (applies_to(profile.text, files)) names.emplace(profile.name);
  }
  for (const std::string& folder : {context_.user_config, context_.system_config}) {
    if (folder.empty()) continue;
    for (const std::string& path :
         list_policy_files(folder + "/profiles").value_or(std::vector<std::string>{})) {
      const std::string name = licol::name_of(path);
      if (applies_to(licol::read_file(AT_FDCWD, path).value_or(""), files))
        names.insert(name.substr(0, name.rfind('.')));
    }
  }
  return names;
}

Result<Layer> LayerReader::with_profiles(Layer own) {
  if (own.extends.empty()) return own;
  Layer all;
  for (const auto& name : own.extends) {
    auto profile = TRY(collect_profile(name));
    merge(all, std::move(profile));
  }
  merge(all, std::move(own));
  return all;
}

}  // namespace licol::policy
