#include "sandbox/jail/spec.h"

#include <sys/stat.h>

#include <cereal/types/common.hpp>

#include "sandbox/os/bytes.h"

namespace licol::sandbox {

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
