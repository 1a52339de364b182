// The in-toto statement about an output folder. docs/formats.md describes it.
#pragma once

#include "supervisor/journal/history/history.h"

namespace licol::attest {

constexpr const char* kAttestationFile = "attestation.json";

// For each file's name, its SHA-256.
using Digests = std::map<std::string, std::string>;

struct Statement {
  Digests files;
  journal::Json predicate;
};

// Empty if the workspace has no repository, or that has no commit.
[[nodiscard]] std::string checked_out_commit(const std::string& workspace);

[[nodiscard]] std::string write_statement(const Digests& files, const journal::History& history,
                                          const std::string& commit);

// The text has a good signature, which need not be of a licol's making.
Result<Statement> read_statement(const std::string& text);

}  // namespace licol::attest
