#include "sandbox/spec.h"

#include <sstream>

#include <cereal/archives/binary.hpp>
#include <cereal/types/common.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

namespace licol::sandbox {

std::string encode(const JailSpec& spec) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(spec);
  return std::move(bytes).str();
}

JailSpec decode_spec(const std::string& bytes) {
  std::istringstream stream(bytes);
  JailSpec spec;
  cereal::BinaryInputArchive{stream}(spec);
  return spec;
}

}  // namespace licol::sandbox
