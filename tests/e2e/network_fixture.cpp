#include "e2e/network_fixture.h"

#include <filesystem>

namespace licol::test {

NetworkTest::NetworkTest() : served_(make_folder(scratch_ / "served")) {
  static const Outcome has_addresses =
      run({{"sh", "-ec", "ip address add 203.0.113.10 dev lo; ip address add 2001:db8::10 dev lo nodad"}});
  EXPECT_EQ(has_addresses.status, 0) << has_addresses;
  const std::string script =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("mock_servers.py");
  // The mock runs git in folders that become the user's.
  write_file(served_ + "/.gitconfig", "[safe]\ndirectory = *\n");
  mock_.emplace(Start{{"python3", script}, {{"PATH", "/usr/bin:/bin"}, {"HOME", served_}}, served_});
  mock_->expect("ready\n");
  base_.steps.push_back(bind_over(
      "/etc/resolv.conf", write_file(scratch_ / "resolv.conf", "search corp.test\nnameserver 127.0.0.53\n")));
}

void NetworkTest::use_network(const std::string& lines) const {
  write_user_policy("[network]\nca_files = ['" + served_ + "/root.pem']\n" + lines);
}

Outcome NetworkTest::python(const std::string& program, const Words& options) const {
  // `ask` sends the bytes, and returns all that comes back before the end or a reset.
  const std::string prelude = R"(
import os, socket, ssl, sys
def dial(host, port, name=None):
    plain = socket.create_connection((host, port))
    return ssl.create_default_context().wrap_socket(plain, server_hostname=name) if name else plain
def ask(connection, request):
    reply = b""
    try:
        connection.sendall(request)
        while piece := connection.recv(65536):
            reply += piece
    except OSError:
        pass
    return reply.decode()
def statuses(reply):
    return " ".join(piece[:3] for piece in reply.split("HTTP/1.1 ")[1:])
def error_of(action):
    try:
        action()
        return "none"
    except OSError as error:
        return type(error).__name__
)";
  return run(jailed({"python3", "-c", prelude + program}, options));
}

}  // namespace licol::test
