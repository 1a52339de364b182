// What fills a large tree in everyday work, live and in a stage: pnpm, uv and git.
#include <fmt/format.h>

#include "bench/rivals.h"
#include "support/installation.h"

namespace licol::test {
namespace {

constexpr const char* kToolsOnPath = "/var/tmp/licol-tools/bin:/var/tmp/licol-harnesses/bin:/usr/bin:/bin";

// 200 packages of 100 files for each of the two, cut from the system's headers, and the project that needs
// them.
constexpr const char* kMakePackages = R"(
import glob, io, json, os, tarfile, zipfile
text = b"".join(open(name, "rb").read() for name in sorted(glob.glob("/usr/include/linux/*.h")))
names = [f"package{number}" for number in range(200)]
os.mkdir("packages")
for number, name in enumerate(names):
    files = {f"{index % 9}/{index}.txt": b"%d %d\n" % (number, index) + text[(number + index) * 4000:][:4000] for index in range(99)}
    with tarfile.open(f"packages/{name}.tgz", "w:gz") as archive:
        for path, contents in {"package.json": json.dumps({"name": name, "version": "1.0.0"}).encode(), **files}.items():
            entry = tarfile.TarInfo("package/" + path)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    with zipfile.ZipFile(f"packages/{name}-1.0-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, contents in files.items(): wheel.writestr(f"{name}/{path}", contents)
        wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")
json.dump({"dependencies": {name: f"file:packages/{name}.tgz" for name in names}}, open("package.json", "w"))
open("pyproject.toml", "w").write(f"[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = {names}\n"
                                  "[tool.uv]\nno-index = true\nfind-links = ['packages']\n")
open(".gitignore", "w").write("node_modules\n.venv\npackages\n"))";

void compare_filling(std::string_view label, const std::string& script, const std::string& emptying) {
  const Words command{"/bin/sh", "-ec", script};
  const Contenders contenders{
      {"native", command},
      in_licol(command),
      {"licol --stage", Words{licol_program(), "run", "--stage", "a", "--"} + command}};
  compare(label, 3, contenders, [&](const Words& contender) {
    run_script(fmt::format(
        "{} discard a || true; {}; rm -rf ~/.cache ~/.local/share ~/.local/state/licol/homes; sync",
        licol_program(), emptying));
    return milliseconds_to_run(contender);
  });
}

}  // namespace

void measure_install(std::string_view /*mode*/) {
  setenv("PATH", kToolsOnPath, 1);
  milliseconds_to_run({"/usr/bin/python3", "-c", kMakePackages});
  compare_filling("pnpm install", "pnpm install --offline; test -e node_modules/package199/8/98.txt",
                  "rm -rf node_modules pnpm-lock.yaml");
  compare_filling(
      "uv sync",
      "uv sync --offline --python /usr/bin/python3; test -e .venv/lib/*/site-packages/package199/8/98.txt",
      "rm -rf node_modules .venv uv.lock");
}

void measure_checkout(std::string_view /*mode*/) {
  run_script("git checkout -qb large; git branch small");
  commit_the_headers();
  compare_filling("git checkout", "git checkout -q large", "git checkout -q small");
}

}  // namespace licol::test
