// The one decision about a file. The broker, the open guard and `licol why` all get it from
// `FileRules::decide`.
#pragma once

#include "supervisor/enforce/own_secrets.h"
#include "supervisor/enforce/scan_latch.h"
#include "supervisor/enforce/secret_files.h"
#include "supervisor/enforce/substitutes.h"
#include "supervisor/journal/log/decision.h"

namespace licol::enforce {

enum class FileOperation : std::uint8_t {
  read,
  change,  // Write, remove or rename what is there.
  create,  // Make a new name.
};

struct FileRequest {
  FileOperation operation;
  const std::string& path;  // Absolute, and free of links. A deleted file's is as the kernel spells it.
  Status status;            // Of what is there. For a new name, only the type.
  bool is_granted = true;   // The jail has a mount there that allows the operation.
  bool as_exempt = false;   // Take it for a file that git tracks.
};

// Without the kernel's mark on the path of a deleted file.
[[nodiscard]] std::string former_path(const std::string& spelled);

// For many threads. In a run, `scan_latch` must have been passed before a decision about a granted file.
class FileRules {
 public:
  // Each jail that sees the granted trees keeps its copies of substitutes in a mask store.
  FileRules(const policy::Policy& rules, const view::ViewPlan& view, const sandbox::JailRoot& root,
            std::vector<const Fd*> mask_stores);

  FileRules(const FileRules&) = delete;
  // Saves what later runs need to know. No jail may be left.
  ~FileRules();  // NOLINT(bugprone-exception-escape): only if memory has run out.

  // The rule that refuses the request, or nothing if it may go on.
  [[nodiscard]] std::optional<Denial> decide(const FileRequest& request) const;

  // Whether a change that `decide` has refused may still pass, by its result or by an answer.
  [[nodiscard]] bool judges_contents(const std::string& path, const Denial& denial) const;
  // The same refusal in the journal's terms, with its reason and with the entry that would lift it.
  [[nodiscard]] journal::Decision describe(Action action, const std::string& path,
                                           const Denial& denial) const;

  const policy::Policy& policy;
  const view::ViewPlan& plan;
  // What the decisions rest on. The watcher and the broker keep these up to date.
  NameRules names;
  SecretFiles secret_files;
  Substitutes substitutes;
  OwnSecrets own_secrets;
  ScanLatch scan_latch;

 private:
  [[nodiscard]] std::optional<Denial> decide_read(const std::string& spelled, const Status& status) const;
  [[nodiscard]] std::optional<Denial> decide_in_stage(const FileRequest& request,
                                                      const view::Mount& stage) const;
  [[nodiscard]] Denial lack_of_grant(const FileRequest& request) const;
};

}  // namespace licol::enforce
