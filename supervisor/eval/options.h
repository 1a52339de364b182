// The command line of `licol eval`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sandbox/os/result.h"
#include "supervisor/cli_common/outline.h"

namespace licol::eval {

using Words = std::vector<std::string>;

struct Options {
  Words files;  // The suite, or the results to merge.
  Words tasks;
  Words configurations;
  std::optional<std::size_t> repeats;
  std::size_t jobs = 4;
  std::size_t shard = 0;  // Below `shards`.
  std::size_t shards = 1;
  std::optional<std::string> baseline;
  std::optional<std::string> save;
  std::optional<std::string> record;
  std::optional<std::string> replay;
  std::optional<std::string> user;
  // Handed on, each as --NAME=VALUE, with paths made absolute.
  Words for_every_run;
  Words for_server;
  Words for_model;
  Words for_own_agent;
  Words policy_files;
  bool merges = false;
  bool lists = false;
  bool keeps = false;
  bool is_strict = false;
  bool prints_json = false;
  bool trusts_suite = false;
  bool trusts_fixtures = false;
  bool is_answered = false;  // The help has been printed.
};

Result<Options> parse_options(std::span<char*> arguments);
[[nodiscard]] Outline outline_options();

}  // namespace licol::eval
