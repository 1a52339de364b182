"""The tests of Go's packages os and os/exec."""

import re
from pathlib import Path

from suite import Result, Results, Suite

PACKAGES = ("os", "os/exec")

# The tests read their own sources. One of their helpers names /tmp, which licol does not guard.
SETUP = f"""
sources=$(go env GOROOT)/src
mkdir src
cp -RL "$sources/os" src
sed -i 's|return "/tmp"$|return TempDir()|' src/os/os_test.go
printf '{{"Replace": {{"%s": "%s"}}}}' "$sources/os/os_test.go" "$PWD/src/os/os_test.go" >overlay.json
for package in {" ".join(PACKAGES)}; do
    go test -c -vet=off -overlay overlay.json -o "src/$package/tests" "$package"
done
"""

# Each test has a process of its own, since one that fails can leave the next in a deleted folder.
SCRIPT = f"""
workspace=$PWD
for package in {" ".join(PACKAGES)}; do
    cd "$workspace/src/$package" && names=$(./tests -test.list .) || exit
    for name in $names; do
        "$PWD/tests" -test.v -test.timeout 1m -test.run "^$name$" 2>&1
    done | tee log
done
"""


def read(workspace: Path) -> Results:
    results: Results = {}
    for package in PACKAGES:
        log = (workspace / "src" / package / "log").read_text(errors="replace")
        for mark, name in re.findall(r"^ *--- (PASS|FAIL|SKIP): (\S+)", log, re.MULTILINE):
            output = "".join(re.findall(rf"^=== \w+ +{re.escape(name)}\n((?: .*\n)*)", log, re.MULTILINE))
            outcome = Result("pass" if mark == "PASS" else "skip" if mark == "SKIP" else "fail", output)
            results[f"{package}.{name}"] = outcome
    return results


SUITE = Suite("/usr/bin/go", SCRIPT, read, SETUP)
