#include "supervisor/ssh/filter/session.h"

#include <openssl/evp.h>

#include <fmt/format.h>

#include "supervisor/ssh/filter/signatures.h"
#include "supervisor/ssh/filter/wire.h"

namespace licol::ssh {
namespace {

constexpr std::uint32_t kListKeys = 11;
constexpr std::uint32_t kSign = 13;
constexpr std::uint32_t kExtension = 27;
constexpr std::uint32_t kLogIn = 50;

MessageText name_of_key(std::string_view key) {
  std::string text(4 * (key.size() / 3 + 2), '\0');
  text.resize(static_cast<std::size_t>(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                                       reinterpret_cast<const unsigned char*>(key.data()),
                                                       static_cast<int>(key.size()))));
  std::string name;
  for (const char byte : digest_of("sha256", text))
    name += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return MessageText(name);
}

}  // namespace

// A tag starts with "object", and a push's certificate with "certificate".
bool Session::is_commit() const {
  return id_.empty() && payload_.starts_with("tree ");
}

Request Session::request_to_sign(std::string_view key, std::string_view data) const {
  for (const char* algorithm : {"sha512", "sha256"}) {
    if (is_commit() && data == "SSHSIG" + as_wire_string("git") + as_wire_string("") +
                                   as_wire_string(algorithm) + as_wire_string(digest_of(algorithm, payload_)))
      return {Request::Kind::sign_commit};
  }
  WireReader fields(data);
  if (id_.empty() || fields.string() != id_ || fields.number(1) != kLogIn) return {};
  const std::string user(fields.string());
  if (fields.string() != "ssh-connection") return {};
  const std::string_view method = fields.string();
  if (fields.number(1) != 1 || fields.string().empty() || fields.string() != key) return {};
  const bool fits_host = method == "publickey" ||
                         (method == "publickey-hostbound-v00@openssh.com" && fields.string() == host_key_);
  if (!fits_host || !fields.is_whole() || MessageText(user).str() != user) return {};
  return {Request::Kind::log_in, name_of_key(host_key_), MessageText(user)};
}

Session::Verdict Session::take(std::string_view message) {
  WireReader fields(message);
  const std::uint32_t type = fields.number(1);
  if (type == kListKeys && fields.is_whole()) {
    if (!id_.empty()) return {Request{Request::Kind::list_for_host, name_of_key(host_key_)}};
    if (!payload_.empty())
      return {Request{is_commit() ? Request::Kind::list_for_commit : Request::Kind::sign_other}};
  } else if (type == kSign) {
    const std::string_view key = fields.string();
    const std::string_view data = fields.string();
    fields.number();  // Which of RSA's digests to use.
    if (fields.is_whole()) return {request_to_sign(key, data)};
  } else if (type == kExtension && fields.string() == "session-bind@openssh.com" && id_.empty()) {
    const std::string_view host_key = fields.string();
    const std::string_view id = fields.string();
    const std::string_view signature = fields.string();
    // A forwarded agent would sign for the server's own connections.
    const bool is_forwarded = fields.number(1) != 0;
    if (!fields.is_whole() || is_forwarded || id.empty() || !is_signed_by(host_key, signature, id)) return {};
    host_key_ = host_key;
    id_ = id;
    return {.is_binding = true};
  }
  return {};
}

}  // namespace licol::ssh
