// Makes a jail's folders in memory fresh again, for its next round of checks.
#pragma once

#include "sandbox/jail/zones.h"

namespace licol::view {

class Scratch {
 public:
  // Before anything has run in the jail, which could put another mount at one of their paths.
  static Result<Scratch> hold(const sandbox::JailRoot& root, const std::vector<sandbox::Mount>& mounts);

  // Nothing but init may be running in the jail.
  Result<> renew() const;

 private:
  struct Folder {
    Fd top;                                // Empty for a mount of another kind.
    std::vector<sandbox::Mount> contents;  // Its links and texts.
  };

  std::map<std::string, Folder> folders_;
};

}  // namespace licol::view
