#include "supervisor/gateway/common/login_store.h"

#include <sys/file.h>

#include <cereal/external/base64.hpp>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/secrets/common/shapes.h"

namespace licol::gateway {
namespace {

std::string as_jwt_part(const Json& value) {
  const std::string text = protocol::to_text(value);
  std::string part = cereal::base64::encode(reinterpret_cast<const unsigned char*>(text.data()), text.size());
  std::erase(part, '=');
  std::ranges::replace(part, '+', '-');
  std::ranges::replace(part, '/', '_');
  return part;
}

Json listed_claims(const Json& claims, const Login& login) {
  Json kept = Json::object();
  for (const auto& [name, value] : claims.items()) {
    if (!value.is_object()) {
      if (contains(login.claims, name)) kept[name] = value;
    } else if (Json inner = listed_claims(value, login); !inner.empty()) {
      kept[name] = std::move(inner);
    }
  }
  return kept;
}

Result<> write_at(const Fd& file, const std::string& text, std::size_t offset) {
  const ssize_t written =
      TRY(sys(pwrite(file.get(), text.data(), text.size(), static_cast<off_t>(offset)), "store the log-in"));
  if (written != std::ssize(text)) return fail_with(ENOSPC, "store the log-in");
  TRY(sys(fdatasync(file.get()), "store the log-in"));
  return {};
}

}  // namespace

std::string stand_in_mark(const Login& login, std::string_view field) {
  // As the last part of a JWT it must be valid Base64, whose length is a multiple of four.
  std::string mark = fmt::format("{}-{}-{}", kStandInMark, login.name, field);
  if (!field.empty()) mark.append((4 - mark.size() % 4) % 4, '_');
  return mark;
}

Json claims_of(std::string_view token) {
  const std::vector<std::string_view> parts = split(token, ".");
  if (parts.size() != 3 || !token.starts_with("eyJ")) return {};
  std::string part(parts[1]);
  std::ranges::replace(part, '-', '+');
  std::ranges::replace(part, '_', '/');
  Json claims = protocol::parse_hostile(cereal::base64::decode(part)).value_or(Json());
  return claims.is_object() ? claims : Json();
}

std::string stand_in_for_token(const Login& login, std::string_view field, std::string_view real) {
  const Json claims = claims_of(real);
  if (claims.is_null()) return std::string(secrets::token_prefix_of(real)) + stand_in_mark(login, field);
  return fmt::format("{}.{}.{}", as_jwt_part({{"alg", "RS256"}, {"typ", "JWT"}}),
                     as_jwt_part(listed_claims(claims, login)), stand_in_mark(login, field));
}

Result<LoginStore> LoginStore::open(const std::string& path) {
  return LoginStore(TRY(open_at(AT_FDCWD, path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600)));
}

std::string LoginStore::contents() const {
  std::string text;
  std::array<char, 16 << 10> block;
  for (ssize_t size = 0; (size = pread(file_.get(), block.data(), block.size(), std::ssize(text))) > 0;)
    text.append(block.data(), static_cast<std::size_t>(size));
  return text;
}

Json LoginStore::read() const {
  const std::string text = contents();
  const std::vector<std::string_view> lines = split(text, "\n");
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (auto logins = protocol::parse_hostile(*line); logins && logins->is_object())
      return std::move(*logins);
  }
  return {};
}

// The last whole line counts. So the new one is added first, and only then written over the older ones.
Result<> LoginStore::write(const Json& logins) const {
  const std::string line = protocol::to_text(logins) + '\n';
  const std::size_t old_size = contents().size();
  const std::size_t gap = std::max(old_size, line.size()) - old_size + 1;
  TRY(write_at(file_, std::string(gap, '\n') + line, old_size));
  TRY(write_at(file_, line, 0));
  TRY(sys(ftruncate(file_.get(), std::ssize(line)), "store the log-in"));
  return {};
}

bool LoginStore::try_lock() {
  if (is_locked_ || flock(file_.get(), LOCK_EX | LOCK_NB) != 0) return false;
  return is_locked_ = true;
}

void LoginStore::unlock() {
  flock(file_.get(), LOCK_UN);
  is_locked_ = false;
}

}  // namespace licol::gateway
