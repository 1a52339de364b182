// Reads a policy file or a profile, with all that it extends, into one layer.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "policy/model/context.h"
#include "policy/options/layer.h"

namespace licol::policy {

class LayerReader {
 public:
  // Adds the files that it reads, and their notices, to `loaded`.
  LayerReader(const Context& context, Loaded& loaded) : context_(context), loaded_(loaded) {}

  // One file alone, with `extends` not followed.
  Result<Layer> read_file(const std::string& path, Author author);

  Result<Layer> collect_file(const std::string& path, Author author);

  // Empty if the profile is applied already.
  Result<Layer> collect_profile(const Setting<std::string>& name);

  // The profiles whose `when` names one of these files.
  [[nodiscard]] std::set<std::string> profiles_for(const std::set<std::string>& files) const;

 private:
  Result<Layer> read_profile(const Setting<std::string>& name);
  Result<Layer> with_profiles(Layer own);

  const Context& context_;
  Loaded& loaded_;
  std::set<std::string> applied_;
  std::vector<std::string> chain_;  // The profiles being read, outermost first.
};

}  // namespace licol::policy
