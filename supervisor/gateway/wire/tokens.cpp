#include "supervisor/gateway/wire/tokens.h"

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"
#include "supervisor/gateway/wire/keys.h"
#include "supervisor/secrets/common/shapes.h"

namespace licol::gateway {
namespace {

using protocol::member;
using protocol::text_at;

constexpr std::string_view kTokenGrant = "urn:ietf:params:oauth:grant-type:token-exchange";
constexpr std::string_view kFirstGrants = "authorization_code urn:ietf:params:oauth:grant-type:device_code";

std::string form_decoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return secrets::percent_decoded(spaced);
}

std::string form_encoded(std::string_view text) {
  std::string encoded;
  for (const char byte : text)
    encoded += policy::is_word({&byte, 1}, "-._~") ? std::string(1, byte)
                                                   : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  return encoded;
}

Json read_form(std::string_view body) {
  Json fields = Json::object();
  for (const std::string_view pair : split(body, "&")) {
    if (const std::size_t equals = pair.find('='); equals != std::string_view::npos)
      fields[form_decoded(pair.substr(0, equals))] = form_decoded(pair.substr(equals + 1));
  }
  return fields;
}

std::string write_form(const Json& fields) {
  std::string body;
  for (const auto& [name, value] : fields.items())
    body += fmt::format("{}{}={}", body.empty() ? "" : "&", form_encoded(name),
                        form_encoded(value.get<std::string>()));
  return body;
}

// Servers differ in how they treat case, escapes, dots and slashes.
std::string letters_of(std::string_view path) {
  std::string letters = policy::lower_case(form_decoded(form_decoded(path)));
  std::erase_if(letters, [](char byte) { return !policy::is_word({&byte, 1}, ""); });
  return letters;
}

void frame(Head& head, const std::string& body) {
  head.remove("transfer-encoding");
  head.set("Content-Length", std::to_string(body.size()));
}

void put_stand_ins(std::string& text, const Login& login, const Json& held) {
  for (const char* field : kTokenFields)
    replace_all(text, text_at(held, field), stand_in_for_token(login, field, text_at(held, field)));
}

}  // namespace

ServersLogins::ServersLogins(const std::vector<Login>& logins, const policy::Endpoint& server,
                             bool is_plain) {
  for (const Login& login : logins) {
    if (std::ranges::any_of(login.hosts,
                            [&](const std::string& host) { return is_key_host(host, server, is_plain); }))
      users_.push_back(&login);
    for (const std::string& url : login.token_urls) {
      const std::size_t slash = url.find('/');
      if (is_key_host(url.substr(0, slash), server, is_plain)) issuers_.emplace(url.substr(slash), &login);
    }
  }
}

std::vector<std::string> ServersLogins::insert(Head& request, const Json& stored) const {
  std::vector<std::string> inserted;
  for (Field& header : request.fields) {
    // A server may repeat any other header, in a form that cannot be searched.
    if (!header.is("authorization") && !header.is("x-api-key") && !header.is("x-goog-api-key")) continue;
    for (const Login* login : users_) {
      for (const char* field : {"access_token", "api_key", "raw_key"}) {
        const std::string real = text_at(member(stored, login->name.c_str()), field);
        if (real.empty() || !header.value.ends_with(stand_in_mark(*login, field))) continue;
        header.value = (header.is("authorization") ? "Bearer " : "") + real;
        inserted.push_back(real);
      }
    }
  }
  return inserted;
}

Result<const Login*> ServersLogins::issuer_of(const Head& request) const {
  if (const auto exact = issuers_.find(request.target); exact != issuers_.end() && request.method == "POST")
    return exact->second;
  const std::string letters =
      letters_of(std::string_view(request.target).substr(0, request.target.find('?')));
  for (const auto& [path, login] : issuers_) {
    if (letters.find(letters_of(name_of(path))) != std::string::npos)
      return fail("the reply might hold a token, and the profile lists only a POST to {}", path);
  }
  return nullptr;
}

Result<> TokenExchange::put_tokens_into(Json& fields) {
  grant_ = text_at(fields, "grant_type");
  client_ = text_at(fields, "client_id");
  may_keep_ = may_keep_ || policy::is_listed(kFirstGrants, grant_);
  // Not into any other field, which the server may repeat.
  for (const char* name : {"refresh_token", "subject_token", "token"}) {
    const std::string given = text_at(fields, name);
    if (given.empty()) continue;
    const auto* field = std::ranges::find_if(
        kTokenFields, [&](const char* one) { return given.ends_with(stand_in_mark(login_, one)); });
    // Or a jail could put a stranger's account in place of the user's, for every repository.
    if (field == kTokenFields.end())
      return fail("it has a token that did not come from a log-in under licol; log in again");
    if (const std::string real = text_at(held_, *field); !real.empty()) fields[name] = real;
    may_keep_ = true;
  }
  return {};
}

Result<std::string> TokenExchange::request(Head& head, const std::string& body) {
  const bool is_json = trim(body).starts_with('{');
  Json fields = is_json ? protocol::parse_hostile(body).value_or(Json()) : read_form(body);
  if (!fields.is_object()) return fail("its body is not valid JSON");
  TRY(put_tokens_into(fields));
  // Written anew, so that the server cannot read it differently.
  std::string sent = is_json ? protocol::to_text(fields) : write_form(fields);
  if (!sent.empty())
    head.set("Content-Type", is_json ? "application/json" : "application/x-www-form-urlencoded");
  head.set("Accept-Encoding", "identity");
  for (const char* name : {"content-encoding", "expect", "upgrade"}) head.remove(name);
  frame(head, sent);
  return sent;
}

Result<> TokenExchange::take_tokens_from(Json& fields, std::int64_t now) {
  const bool is_first = policy::is_listed(kFirstGrants, grant_);
  Json next = is_first || !held_.is_object() ? Json{{"since", now}} : held_;
  bool has_token = false;
  for (const std::string_view name : kTokenFields) {
    const std::string real =
        text_at(fields, name.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
    if (real.empty()) continue;
    if (!may_keep_ || !policy::is_word(real, "-._~+/="))
      return fail("the reply has a token that licol cannot keep");
    const std::string field(grant_ == kTokenGrant && name == "access_token" ? "api_key" : name);
    if (grant_ != kTokenGrant || field == "api_key") next[field] = real;
    fields[std::string(name)] = stand_in_for_token(login_, field, real);
    has_token = true;
  }
  if (!has_token) return {};
  if (is_first || grant_ == "refresh_token") {
    next["renewed"] = now;
    if (const auto seconds = protocol::count_at(fields, "expires_in"))
      next["expires_ms"] = static_cast<std::uint64_t>(now) + seconds * 1000;
    if (const std::string scope = text_at(fields, "scope"); !scope.empty())
      next["scopes"] = split(scope, " ");
    if (!client_.empty()) next["client_id"] = client_;
  }
  renewed_ = std::move(next);
  return {};
}

Result<std::string> TokenExchange::reply(Head& head, const std::string& body, std::int64_t now) {
  std::string shown = body;
  if (Json fields = protocol::parse_hostile(body).value_or(Json()); fields.is_object()) {
    TRY(take_tokens_from(fields, now));
    shown = protocol::to_text(fields);
  } else if (head.status / 100 == 2 && !trim(body).empty()) {
    return fail("the reply is not JSON, so its tokens cannot be taken out");
  }
  put_stand_ins(shown, login_, held_);
  put_stand_ins(shown, login_, renewed_.value_or(Json()));
  std::erase_if(head.fields, [](const Field& field) {
    return !field.is("content-type") && !field.is("retry-after") && !field.is("connection");
  });
  frame(head, shown);
  return shown;
}

}  // namespace licol::gateway
