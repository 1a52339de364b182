// One attempt at one call. Its operations are spread over the files that are named below.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "sandbox/aide/aide.h"
#include "sandbox/broker/call.h"
#include "sandbox/broker/hard_links.h"
#include "sandbox/broker/lookup.h"
#include "sandbox/broker/usher.h"

namespace licol::sandbox {

struct Draft {
  Inode sink;  // What the jail holds in place of the file.
  std::string path;
  mode_t mode = 0;
  std::string text;
};

// What the brokers of one run share, as their jails write the same trees.
//
// A verdict must still be true when the call is made. So whatever gives files new paths holds `trees` alone.
// Any other call shares it, and then locks its name and the inode under that name, in this order.
struct Commons {
  static constexpr std::size_t kLocks = 256;

  HardLinks hard_links;
  std::shared_mutex trees;
  std::array<std::mutex, kLocks> names;
  std::array<std::mutex, kLocks> inodes;
};

struct Program {
  Inode inode;
  std::int64_t changed = 0;
  std::string own_name;  // Past any links.
  std::vector<std::string> interpreter;
};

// A build starts the same few programs again and again. Each of the broker's threads keeps its own, by path.
using KnownPrograms = std::map<std::string, Program>;

// What all turns of one broker share.
struct Ground {
  const JailRoot& root;
  Zones zones;
  Warden& warden;
  Usher& usher;
  const Aide& aide;
  Commons& commons;
  Warden nobody;  // For plain zones.
  std::mutex drafts_mutex;
  std::deque<Draft> drafts;
};

class Turn {
 public:
  Turn(Ground& ground, Caller& caller, KnownPrograms& programs, const Call& call, bool alone)
      : ground_(ground), caller_(caller), programs_(programs), call_(call), alone_(alone) {}

  [[nodiscard]] Result<Reply> take();

 private:
  // A name, which stays as it is until this turn ends.
  struct Slot {
    Found found;
    Zone zone = Zone::closed;
    std::uint64_t mount = 0;  // The folder's.
    Entry entry;

    [[nodiscard]] bool is_brokered() const { return zone == Zone::plain || zone == Zone::guarded; }
    [[nodiscard]] bool is_mount_point() const { return entry.status.exists() && entry.status.mount != mount; }
  };

  // The same for a file that is known by a descriptor.
  struct Object {
    Fd file;
    Zone zone = Zone::closed;
    Entry entry;
  };

  // turn.cpp
  void hold_trees();
  [[nodiscard]] Result<Found> find(const PathArgument& argument, Last last);
  [[nodiscard]] Result<Slot> claim(Found found);
  [[nodiscard]] Result<Slot> claim(const PathArgument& argument);
  [[nodiscard]] Result<Object> claim(Fd file);
  [[nodiscard]] Result<Reply> leave_to_kernel(const Slot& slot) const;
  [[nodiscard]] Warden& warden_of(Zone zone) const;
  [[nodiscard]] bool must_wait_to_create(const Slot& slot) const;
  [[nodiscard]] Result<> borrow_umask();

  // open.cpp
  [[nodiscard]] Result<Reply> open();
  [[nodiscard]] Result<Reply> open_slot(Slot slot);
  [[nodiscard]] Result<Reply> open_existing(Object object);
  [[nodiscard]] Result<Reply> open_nameless(const std::string& path);
  [[nodiscard]] Result<Reply> open_draft(const Entry& entry);
  [[nodiscard]] Result<Reply> write_draft();
  [[nodiscard]] Reply hand_over(Fd file) const;

  // names.cpp
  [[nodiscard]] Result<Reply> make();
  [[nodiscard]] Result<Reply> remove();
  [[nodiscard]] Result<Reply> link();
  [[nodiscard]] Result<Reply> rename();
  [[nodiscard]] Result<Reply> bind();

  // execute.cpp
  [[nodiscard]] Result<Reply> execute();
  [[nodiscard]] Result<Fd> find_program(const std::string& path);

  // attributes.cpp
  [[nodiscard]] Result<Reply> change_attributes();
  [[nodiscard]] Result<> apply_attributes(const Object& object) const;
  // Runs `act`, after giving a file with foreign names a copy of its own.
  [[nodiscard]] Result<Reply> change(Object& object, Aspect aspect, const Act& act);

  Ground& ground_;
  Caller& caller_;
  KnownPrograms& programs_;
  const Call& call_;
  bool alone_;
  std::unique_lock<std::shared_mutex> all_trees_;
  std::shared_lock<std::shared_mutex> shared_trees_;
  std::unique_lock<std::mutex> name_;
  std::unique_lock<std::mutex> inode_;
};

}  // namespace licol::sandbox
