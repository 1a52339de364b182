// Follows a caller's path as the kernel would for that caller: from the jail's root, and with its /proc/self.
#pragma once

#include <string>
#include <string_view>

#include "sandbox/broker/caller.h"
#include "sandbox/jail/zones.h"

namespace licol::sandbox {

struct ResolvedName {
  Fd folder;
  std::string name;    // One name, which may be "." or "..".
  bool slash = false;  // The path ended in one.
  Fd object;           // Set in place of the rest if the path ended in a link such as /proc/self/fd/3.

  [[nodiscard]] bool is_dots() const { return name == "." || name == ".."; }
  // For calls that never follow their last name, so that the kernel judges the slash.
  [[nodiscard]] std::string as_typed() const { return slash ? name + '/' : name; }
};

enum class LastComponent : std::uint8_t {
  keep,
  follow,
  create,  // Follows it unless a slash comes after it, which already rules out a new file.
};

class PathResolver {
 public:
  // `resolve` has the flags of openat2.
  PathResolver(const JailRoot& root, Caller& caller, std::uint64_t resolve = 0)
      : root_(root), caller_(caller), resolve_(resolve) {}

  // `folder` is one of the caller's descriptors, or AT_FDCWD.
  Result<ResolvedName> find(int folder, std::string_view path, LastComponent last);
  Result<ResolvedName> find_from(Fd folder, std::string_view path, LastComponent last);

  // What the path names, as an O_PATH descriptor. An empty path names `folder`.
  Result<Fd> open(int folder, std::string_view path, LastComponent last);

  // Whether no link and no ".." was on the way.
  [[nodiscard]] bool went_straight() const { return straight_; }

 private:
  [[nodiscard]] const Fd& top() const { return scope_ ? scope_ : root_.fd(); }
  Result<> check_mount(int folder, const std::string& name) const;
  Result<Fd> enter(Fd folder, std::string_view path);
  Result<Fd> open_found(ResolvedName found) const;
  Result<ResolvedName> follow(ResolvedName found, LastComponent last);

  const JailRoot& root_;
  Caller& caller_;
  std::uint64_t resolve_;
  Fd scope_;                 // What takes the root's place under RESOLVE_BENEATH and RESOLVE_IN_ROOT.
  std::uint64_t mount_ = 0;  // Where it has started, under RESOLVE_NO_XDEV.
  int links_ = 0;
  bool straight_ = true;
};

}  // namespace licol::sandbox
