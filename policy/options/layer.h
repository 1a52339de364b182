// What one file, or the command line, says.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policy/model/context.h"
#include "policy/model/policy.h"
#include "policy/syntax/document.h"

namespace licol::policy {

struct Layer : OptionValues {
  std::vector<Setting<std::string>> extends;
  std::vector<Setting<std::string>> when;
  std::map<std::string, Origin> written;  // Each key that is there, even if empty, such as "files.read".
  std::vector<std::string> notices;
};

Result<> check_version(const Node& node, const Origin& origin);

Result<Layer> read_layer(std::string_view text, const Origin& file, const Context& context);

Result<Layer> read_layer(const Node& root, const Origin& file, const Context& context);
Result<Layer> read_flags(const Flags& flags, const Context& context);

}  // namespace licol::policy
