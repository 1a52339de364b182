// The cost of a step of `licol agent`, and of one of Pi, with a model that answers at once.
#include <fmt/core.h>

#include "bench/bench.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

// Usage: STEPS COMMAND... It starts the command with URL replaced, and asks for `:` that many times. A step
// is the time from the end of one reply to the end of the next request, so the model's own time is left out.
constexpr const char* kInstantModel = R"(
import http.server, json, os, statistics, subprocess, sys, threading, time
steps, samples, memory = int(sys.argv[1]), [], []
def family(pid):
    tasks = f"/proc/{pid}/task"
    return [pid] + [one for task in os.listdir(tasks) for child in open(f"{tasks}/{task}/children").read().split() for one in family(child)]
def megabytes(pid):
    return sum(int(line.split()[1]) for line in open(f"/proc/{pid}/smaps_rollup") if line.startswith("Pss:")) / 1000
class Model(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, replied = "HTTP/1.1", True, None
    def log_message(self, *_):
        pass
    def do_POST(self):
        size = len(self.rfile.read(int(self.headers["Content-Length"])))
        if Model.replied:
            samples.append(((time.perf_counter() - Model.replied) * 1000, size))
        delta = {"tool_calls": [{"index": 0, "id": f"call_{len(samples)}", "type": "function", "function": {"name": "bash", "arguments": '{"command": ":"}'}}]}
        if is_last := len(samples) == steps:
            memory.append(sum(map(megabytes, family(harness.pid))))
        choice = {"index": 0, "delta": {"content": "Done."} if is_last else delta, "finish_reason": "stop" if is_last else "tool_calls"}
        body = f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"
        Model.replied = time.perf_counter()
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}/v1"
os.makedirs(pi := os.path.expanduser("~/.pi/agent"), exist_ok=True)
with open(pi + "/models.json", "w") as file:
    json.dump({"providers": {"local": {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": [{"id": "any"}]}}}, file)
harness = subprocess.Popen([word.replace("URL", url) for word in sys.argv[2:]], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
assert harness.wait() == 0 and len(samples) == steps
for first in range(0, steps, 250):
    times, sizes = zip(*samples[first:first + 250])
    print(f"  steps {first + 1} to {first + len(times)}: {statistics.median(times):.2f} ms each, with requests of {statistics.median(sizes) / 1000:.0f} kB")
print(f"  all {steps}: mean {statistics.mean(ms for ms, _ in samples):.2f} ms; memory at the end {memory[0]:.1f} MB"))";

void time_steps(std::string_view label, int steps, const Words& harness) {
  Start start = started_here(Words{"python3", "-c", kInstantModel, std::to_string(steps)} + harness);
  start.variables["PATH"] = "/var/tmp/licol-harnesses/bin:" + start.variables["PATH"];
  const Outcome outcome = run(start);
  fmt::print("{}\n{}{}", label, outcome.output, outcome.errors);
  std::fflush(stdout);
}

}  // namespace

void measure_agent(std::string_view mode) {
  const Words own{licol_program(), "agent", "--model", "any", "--base-url", "URL", "go"};
  const std::string label = fmt::format("agent, {}", mode);
  time_steps(label, 20, own);
  time_steps("Pi, with no jail", 20, {"pi", "--offline", "--model", "local/any", "-p", "go"});
  time_steps(label, 1000, own);
}

}  // namespace licol::test
