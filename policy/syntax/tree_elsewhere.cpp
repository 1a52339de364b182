#include "policy/syntax/document.h"
#include "sandbox/os/parser_process.h"

namespace licol::policy {

std::optional<Result<Node>> parse_tree_elsewhere(bool is_json, std::string_view text, const Origin& file) {
  if (file.author != Author::project || !has_parser_process()) return std::nullopt;
  auto parsed = parse_elsewhere<ParsedTree>(is_json ? Syntax::json : Syntax::toml,
                                            std::pair(std::string(text), file.file));
  if (parsed.fault.empty()) return std::move(parsed.root);
  return tl::unexpected(Error{.message = parsed.fault, .line = parsed.line});
}

}  // namespace licol::policy
