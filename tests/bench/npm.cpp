// `npm install` of 200 packages with 100 files each, from a registry of our own, with an empty cache.
#include <fmt/core.h>

#include "bench/rivals.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

// The files are cut from the system's headers, 4 kB each. It also writes the project's package.json.
constexpr const char* kRegistry = R"(
import base64, glob, hashlib, http.server, io, json, tarfile
text, served = b"".join(open(name, "rb").read() for name in sorted(glob.glob("/usr/include/linux/*.h"))), {}
names = [f"package-{number}" for number in range(200)]
for number, name in enumerate(names):
    manifest = {"name": name, "version": "1.0.0"}
    files = {f"lib/{index % 9}/{index}.js": b"// %d %d\n" % (number, index) + text[(number + index) * 4000:][:4000] for index in range(99)}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for path, contents in {"package.json": json.dumps(manifest).encode(), **files}.items():
            entry = tarfile.TarInfo("package/" + path)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    served[f"/{name}.tgz"] = packed.getvalue()
    digest = base64.b64encode(hashlib.sha512(packed.getvalue()).digest()).decode()
    manifest["dist"] = {"tarball": f"http://web.test:8080/{name}.tgz", "integrity": "sha512-" + digest}
    served["/" + name] = json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}).encode()
with open("package.json", "w") as file:
    json.dump({"dependencies": dict.fromkeys(names, "1.0.0")}, file)
class Registry(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    def log_message(self, *_):
        pass
    def do_GET(self):
        body = served[self.path]
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
http.server.ThreadingHTTPServer.request_queue_size = 128
server = http.server.ThreadingHTTPServer(("", 8080), Registry)
print("ready", flush=True)
server.serve_forever())";

}  // namespace

void measure_npm(std::string_view mode) {
  Process registry(started_here({"python3", "-c", kRegistry}));
  registry.expect("ready");
  const Words install{"/usr/bin/env", "npm",
                      "install",      "--no-audit",
                      "--no-fund",    "--no-update-notifier",
                      "--registry",   "http://web.test:8080/"};
  compare(fmt::format("npm install, {}", mode), 3, natively_and_jailed(install, mode, Reach::web),
          [](const Words& command) {
            run_script("rm -rf node_modules package-lock.json ~/.npm ~/.local/state; mkdir ~/.npm; sync");
            const double milliseconds = milliseconds_to_run(command);
            run_script("test $(find node_modules/*/ -type f | wc -l) = 20000");
            return milliseconds;
          });
}

}  // namespace licol::test
