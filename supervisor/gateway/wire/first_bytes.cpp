#include "supervisor/gateway/wire/first_bytes.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "policy/syntax/text.h"
#include "supervisor/gateway/wire/owned.h"

namespace licol::gateway {
namespace {

constexpr char kHandshakeRecord = 0x16;
constexpr std::size_t kLongestMethod = 32;

int take_server_name(SSL* session, int* /*alert*/, void* /*unused*/) {
  Hello& hello = *static_cast<Hello*>(SSL_get_app_data(session));
  const unsigned char* bytes = nullptr;
  std::size_t size = 0;
  if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &bytes, &size) != 1) {
    hello.state = Hello::State::whole;
    return SSL_CLIENT_HELLO_RETRY;
  }
  // A list with a length of two bytes, of one entry: the kind 0, a length of two bytes, and the name.
  constexpr std::size_t kBeforeName = 5;
  const auto length_at = [&](std::size_t at) { return std::size_t{bytes[at]} << 8 | bytes[at + 1]; };
  if (size <= kBeforeName || length_at(0) != size - 2 || bytes[2] != 0 || length_at(3) != size - kBeforeName)
    return SSL_CLIENT_HELLO_ERROR;
  hello = {Hello::State::whole, std::string(bytes + kBeforeName, bytes + size)};
  return SSL_CLIENT_HELLO_RETRY;  // Ends the handshake here, before any arithmetic.
}

Owned<SSL_CTX, SSL_CTX_free> make_hello_reader() {
  Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_server_method()));
  SSL_CTX_set_client_hello_cb(context.get(), take_server_name, nullptr);
  return context;
}

}  // namespace

Protocol protocol_of(std::string_view opening) {
  if (opening.size() == 1 && opening[0] == kHandshakeRecord) return Protocol::undecided;
  if (opening.starts_with(kHandshakeRecord))
    return opening[1] == SSL3_VERSION_MAJOR ? Protocol::tls : Protocol::other;
  const Protocol unless_more_comes = opening.size() < kLongestHead ? Protocol::undecided : Protocol::http;
  // Servers pass over empty lines, and many take any case and any blank.
  const std::size_t start = opening.find_first_not_of("\r\n \t");
  if (start == std::string_view::npos) return unless_more_comes;
  const std::size_t end = opening.find('\n', start);
  const std::string_view line = opening.substr(start, end - start);
  const std::string_view method = line.substr(0, line.find_first_of(" \t"));
  if (method.size() > kLongestMethod || !policy::is_word(method, "-_")) return Protocol::other;
  if (end == std::string_view::npos) return unless_more_comes;
  const std::string lower = policy::lower_case(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  const std::string_view version = std::string_view(lower).substr(lower.find_last_of(" \t") + 1);
  return version.starts_with("http/") && lower != "pri * http/2.0" ? Protocol::http : Protocol::other;
}

Hello read_hello(std::string_view opening) {
  static const auto reader = make_hello_reader();
  const Owned<SSL, SSL_free> session(SSL_new(reader.get()));
  Hello hello;
  if (!session) return hello;
  BIO* input = BIO_new_mem_buf(opening.data(), static_cast<int>(opening.size()));
  BIO_set_mem_eof_return(input, -1);
  SSL_set_bio(session.get(), input, BIO_new(BIO_s_null()));
  SSL_set_app_data(session.get(), &hello);
  const bool wants_more = SSL_get_error(session.get(), SSL_accept(session.get())) == SSL_ERROR_WANT_READ;
  if (wants_more && opening.size() < kLongestHead) hello.state = Hello::State::incomplete;
  ERR_clear_error();
  return hello;
}

}  // namespace licol::gateway
