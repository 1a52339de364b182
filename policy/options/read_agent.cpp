// The keys of [agent] that only `licol agent` heeds.
#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "policy/options/value_reader.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

constexpr std::size_t kLongestWord = 2048;
constexpr double kMostDollars = 1e9;
constexpr const char* kPricesExample = R"({ "MODEL" = { input = 3, output = 15 } })";

tl::unexpected<Error> refuse_choice(const Key& key, const std::string& typed, std::string_view choices,
                                    const Origin& origin) {
  return refuse(origin, key.dotted() + " cannot be " + excerpt(typed),
                fmt::format("choose from {}", fmt::join(split(choices, " "), ", ")));
}

}  // namespace

Result<> ValueReader::read(const NumberKey& key, const Node& node, Limit<std::uint64_t>& number) const {
  TRY(expect(key, node, {Node::Type::integer}, std::to_string(std::max<std::uint64_t>(key.least, 3))));
  const auto value = parse_number<std::uint64_t>(node.text);
  if (!value || *value < key.least || *value > key.most) {
    return refuse_value(
        key, node, fmt::format("write a whole number from {} to {}, in digits alone", key.least, key.most));
  }
  number = {*value, origin_of(node)};
  return {};
}

Result<double> ValueReader::read_dollars(const Key& key, const Node& node) const {
  TRY(expect(key, node, {Node::Type::decimal, Node::Type::integer}, "2.50"));
  const std::string_view text = std::string_view(node.text).substr(node.text.starts_with('$') ? 1 : 0);
  double value = -1;
  if (std::from_chars(text.begin(), text.end(), value).ptr == text.end() && value >= 0 &&
      value <= kMostDollars)
    return value;
  return refuse_value(key, node, "write US dollars like 2.50");
}

Result<> ValueReader::read(const CostKey& key, const Node& node, Limit<double>& dollars) const {
  return read_dollars(key, node).map([&](double value) { dollars = {value, origin_of(node)}; });
}

Result<> ValueReader::read(const WordKey& key, const Node& node, Limit<std::string>& word) const {
  TRY(expect(key, node, {Node::Type::string}, R"("name")"));
  if (!key.choices.empty() && !(is_word(node.text, "-") && is_listed(key.choices, node.text)))
    return refuse_choice(key, node.text, key.choices, origin_of(node));
  // Not quoted, as a URL may hold a login.
  if (node.text.size() > kLongestWord || !is_word(node.text, key.name == "model" ? ":/._~%-@+[]" : ":/._~%-"))
    return refuse(origin_of(node), key.dotted() + " is empty, or is not one plain word",
                  "leave out spaces, quotes and any login");
  word = {node.text, origin_of(node)};
  return {};
}

Result<std::size_t> ValueReader::read_choice(const ChoiceKey& key, const Node& node) const {
  const std::vector<std::string_view> choices = split(key.choices, " ");
  TRY(expect(key, node, {Node::Type::string}, quote(choices.front())));
  const auto found = std::ranges::find(choices, node.text);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  return refuse_value(key, node,
                      fmt::format(R"(write "{}" or "{}")",
                                  fmt::join(choices.begin(), choices.end() - 1, R"(", ")"), choices.back()));
}

Result<> ValueReader::read(const ToolsKey& key, const Node& node,
                           Limit<std::vector<std::string>>& tools) const {
  Strings names;
  TRY(read_strings(key, node, names));
  tools = {{}, origin_of(node)};
  for (const auto& [name, origin] : names) {
    if (!is_word(name, "") || !is_listed(kToolNames, name))
      return refuse_choice(key, name, kToolNames, origin);
    tools->value.push_back(name);
  }
  return {};
}

Result<> ValueReader::read(const PricesKey& key, const Node& node,
                           std::map<std::string, Setting<Price>>& prices) const {
  TRY(expect(key, node, {Node::Type::table}, kPricesExample));
  for (const Node& model : node.children) {
    TRY(expect(key, model, {Node::Type::table}, kPricesExample));
    std::map<std::string, double> given;
    for (const Node& part : model.children) {
      if (!is_word(part.key, "_") || !is_listed("input output cache_read cache_write", part.key)) {
        return refuse(origin_of(part),
                      "unknown key " + excerpt(part.key) + " in the price of " + excerpt(model.key),
                      "the keys here are input, output, cache_read and cache_write; put a model's name in "
                      "quotes if it has a dot");
      }
      const auto dollars = TRY(read_dollars({"agent.prices", part.key}, part));
      given[part.key] = dollars;
    }
    if (!given.contains("input") || !given.contains("output"))
      return refuse(origin_of(model), "the price of " + excerpt(model.key) + " needs input and output",
                    fmt::format("write it like prices = {}", kPricesExample));
    // What is not given must not make a run look cheaper than it is.
    given.emplace("cache_read", given["input"]);
    given.emplace("cache_write", given["input"] * 1.25);
    prices[model.key] = {{given["input"], given["output"], given["cache_read"], given["cache_write"]},
                         origin_of(model)};
  }
  return {};
}

std::string_view name_of(PermissionMode mode) {
  return split(kModeNames, " ").at(static_cast<std::size_t>(mode));
}

std::string to_toml(const Key& /*key*/, const Price& value) {
  return fmt::format("{{ input = {}, output = {}, cache_read = {}, cache_write = {} }}", value.input,
                     value.output, value.cache_read, value.cache_write);
}

}  // namespace licol::policy
