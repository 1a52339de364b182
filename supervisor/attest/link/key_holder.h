// The supervisor's end of licol-attest. This process never reads the key.
#pragma once

#include <memory>

#include "sandbox/os/process.h"
#include "supervisor/attest/common/protocol.h"

namespace licol::attest {

class KeyHolder {
 public:
  // Returns once the key has been read, so its file may go then, and may be a pipe.
  static Result<std::unique_ptr<KeyHolder>> start(Job job, const std::string& key_path);

  KeyHolder(Job job, Channel channel, Child process)
      : job_(job), channel_(std::move(channel)), process_(std::move(process)) {}
  KeyHolder(const KeyHolder&) = delete;
  KeyHolder& operator=(const KeyHolder&) = delete;
  ~KeyHolder();

  // Does the job, once.
  Result<std::string> work_on(const std::string& text) const;

 private:
  Result<> ask(std::span<const int> files) const;

  Job job_;
  Channel channel_;
  Child process_;
};

}  // namespace licol::attest
