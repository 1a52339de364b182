// The part of every view that does not depend on the policy.
#pragma once

#include "supervisor/host/account.h"
#include "supervisor/view/layout.h"

namespace licol::view {

constexpr const char* kHostname = "licol";
constexpr const char* kOwnFolder = "/run/licol";
// Always leads to the jail's home. That lies here if it cannot have the path of the user's.
constexpr const char* kSpareHome = "/run/licol/home";
// What the supervisor hands a running jail: sockets, and ssh's settings.
constexpr const char* kSuppliedFolder = "/dev/licol";

// Root's jail gets only the public part in any case.
enum class Etc : std::uint8_t { whole, public_part };

// The system folders, /etc, /dev, a little of /sys, and private /tmp, /var/tmp, /dev/shm and /run.
void add_system(Layout& layout, const Account& account, Etc etc = Etc::whole);

// Only what a program of licol's own loads: libraries, root certificates and descriptions of terminals.
void add_bare_system(Layout& layout, const Account& account);

// The account as the jail sees it. `add_system` has given it kSpareHome.
void add_accounts(Layout& layout, const Account& account, const std::string& home);

// The parts of /sys in which drivers' libraries look for their devices.
void add_device_descriptions(Layout& layout);

// The name that the account has inside, where it is never root.
[[nodiscard]] std::string name_inside(const Account& account);

}  // namespace licol::view
