// The supervisor's own mount namespace: the few folders of the host that a run needs, each at its usual path.
#pragma once

#include <map>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

struct Shown {
  enum class Kind : std::uint8_t {
    link,
    empty,  // Hides what a mount above it shows there.
    read_only,
    writable,
    device,
  };
  Kind kind = Kind::read_only;
  std::string target;  // Of a link.
};

// By path, so parents come first. What the host lacks is passed over.
using OwnView = std::map<std::string, Shown>;

// Makes the view the only one in this mount namespace. A descriptor of a folder would lead back out through
// "..", so each is opened anew in the view, and one that was inherited is closed.
Result<> enter_own_view(const OwnView& view);

// For a process outside, which forks to do it. The two descriptors are the supervisor's namespaces.
Result<> add_to_own_view(const OwnView& added, const Fd& user_namespace, const Fd& mount_namespace);

// Takes back the mounts that this has put at these paths, with those inside them.
Result<> remove_from_own_view(const std::vector<std::string>& paths, const Fd& user_namespace,
                              const Fd& mount_namespace);

}  // namespace licol::sandbox
