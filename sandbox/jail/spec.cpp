#include "sandbox/jail/spec.h"

#include <sys/stat.h>

#include <sstream>

#include <cereal/archives/binary.hpp>
#include <cereal/types/common.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

namespace licol::sandbox {

namespace {

template <typename Spec>
std::string to_bytes(const Spec& spec) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(spec);
  return std::move(bytes).str();
}

template <typename Spec>
Spec from_bytes(const std::string& bytes) {
  std::istringstream stream(bytes);
  Spec spec;
  cereal::BinaryInputArchive{stream}(spec);
  return spec;
}

}  // namespace

void mark_as_unread(int substitute) {
  const std::array<timespec, 2> times{{{0, 0}, {0, UTIME_OMIT}}};
  futimens(substitute, times.data());
}

bool was_read(int mask_store, const std::string& substitute) {
  struct stat status {};
  return fstatat(mask_store, substitute.c_str(), &status, 0) == 0 && status.st_atime != 0;
}

std::string encode(const JailSpec& spec) {
  return to_bytes(spec);
}

std::string encode(const CallSpec& spec) {
  return to_bytes(spec);
}

JailSpec decode_spec(const std::string& bytes) {
  return from_bytes<JailSpec>(bytes);
}

CallSpec decode_call(const std::string& bytes) {
  return from_bytes<CallSpec>(bytes);
}

}  // namespace licol::sandbox
