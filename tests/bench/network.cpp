// The gateway against a direct connection, to a server of our own in a network with no way out.
#include <netinet/in.h>
#include <sys/resource.h>

#include <thread>

#include "bench/rivals.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::test {
namespace {

constexpr std::size_t kDownloadBytes = 400'000'000;

// Answers one request, and waits for the client to close.
void answer_request(int number) {
  const Fd client(number);
  std::array<char, 1024> request{};
  if (read(number, request.data(), request.size()) <= 0) return;
  static const std::string block(1'000'000, 'x');
  const std::size_t size = std::string_view(request.data()).starts_with("GET /big") ? kDownloadBytes : 0;
  bool is_open =
      write_all(number, fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", size)).has_value();
  for (std::size_t sent = 0; is_open && sent < size; sent += block.size())
    is_open = write_all(number, block).has_value();
  while (read(number, request.data(), request.size()) > 0) {
  }
}

void start_server() {
  const sockaddr_in address{AF_INET, htons(8080), {htonl(INADDR_ANY)}};
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  must(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  must(listen(listener, SOMAXCONN), "listen");
  std::thread([listener] {
    while (true) std::thread(answer_request, accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)).detach();
  }).detach();
}

// Prints the median milliseconds of a connection with one request, then holds 1,000 open until its input
// ends.
constexpr const char* kClient = R"(
import socket, statistics, sys, time
address, held, times = (socket.gethostbyname(sys.argv[1]), 8080), [], []
for count in range(3000):
    began = time.perf_counter()
    connection = socket.socket()
    connection.connect(address)
    connection.send(b"GET / HTTP/1.1\r\nHost: web.test\r\n\r\n")
    assert connection.recv(99).startswith(b"HTTP/1.1 200")
    if count < 2000:
        connection.close()
        times.append(time.perf_counter() - began)
    else:
        held.append(connection)
print(1000 * statistics.median(times), "\nheld", flush=True)
sys.stdin.read())";

double resident_megabytes(pid_t supervisor) {
  for (const pid_t pid : descendants_of(supervisor)) {
    if (name_of_process(pid) != "licol-gateway") continue;
    const std::string status = read_file(AT_FDCWD, fmt::format("/proc/{}/status", pid)).value();
    return std::stod(status.substr(status.find("VmHWM:") + 6)) * 1024 / 1e6;
  }
  throw std::runtime_error("there is no gateway");
}

}  // namespace

void measure_network(std::string_view mode) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  start_server();
  const Words curl{"/usr/bin/curl", "-fso", "/dev/null", "-w", "%{time_total}", "web.test:8080/big"};
  const auto by_curls_clock = [](const Words& command) {
    const Outcome outcome = run(started_here(command));
    if (outcome.status != 0)
      throw std::runtime_error(fmt::format("{} exited {}: {}", command[0], outcome.status, outcome.errors));
    return 1000 * std::stod(outcome.output);
  };
  compare(fmt::format("400 MB download, {}", mode), 15, natively_and_jailed(curl, mode, Reach::web),
          by_curls_clock);
  compare("the same, with start and end", 41, {{"native", curl}, in_licol(curl)});

  Start start = started_here({"python3", "-c", kClient, "web.test"});
  const double native = std::stod(run(start).output);
  start.command = in_licol(start.command).command;
  Process client(start);
  client.expect("held");
  const double megabytes = resident_megabytes(client.pid());
  const double ours = std::stod(client.finish().output);
  fmt::print("{:<32} licol {:8.2f} ms  native {:8.2f} ms  added {:.2f} ms\n",
             fmt::format("connection, {}", mode), ours, native, ours - native);
  fmt::print("{:<32} the gateway's peak is {:.1f} MB\n", "1,000 open connections", megabytes);
  std::fflush(stdout);
}

}  // namespace licol::test
