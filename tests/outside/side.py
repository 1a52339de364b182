"""Runs a script as an ordinary user, within limits, where it can reach and signal nothing of the host."""

import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

USER = pwd.getpwnam("daemon")
MEMORY = 4 << 30
PROCESSES = 1024
SECONDS = 600
WORKSPACE = Path("home/workspace")  # In a side's folder, which it sees as /tmp.


class Unfinished(Exception):
    pass


def remove_cgroup(folder: Path) -> None:
    deadline = time.monotonic() + 10
    while (folder / "tasks").read_text() and time.monotonic() < deadline:
        time.sleep(0.02)
    folder.rmdir()


@contextmanager
def cgroups(name: str) -> Iterator[list[Path]]:
    """Limits a side as a whole, on cgroup v1. On v2 an occupied cgroup's child gets no controller."""
    limits = {"memory": ("memory.limit_in_bytes", MEMORY), "pids": ("pids.max", PROCESSES)}
    folders: list[Path] = []
    with ExitStack() as cleanup:
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, own = line.split(":", 2)
            parent = Path(f"/sys/fs/cgroup/{controller}{own}")
            if controller not in limits or not os.access(parent, os.W_OK):
                continue
            folder = parent / name
            folder.mkdir()
            cleanup.callback(remove_cgroup, folder)
            file, limit = limits[controller]
            (folder / file).write_text(str(limit))
            folders.append(folder)
        yield folders


def make(folder: Path, workspace: Path | None = None) -> None:
    if workspace:
        shutil.copytree(workspace, folder / WORKSPACE, symlinks=True)
    (folder / WORKSPACE / "tmp").mkdir(parents=True, exist_ok=True)
    folder.chmod(0o1777)
    subprocess.run(["chown", "-hR", f"{USER.pw_uid}:{USER.pw_gid}", folder / "home"], check=True)


def run(folder: Path, script: str, largest_file: int, prefix: Sequence[str] = ()) -> None:
    with cgroups(f"{folder.parent.name}-{folder.name}") as groups, (folder / "output").open("wb") as output:
        command = [word for group in groups for word in ("sh", "-c", 'echo 0 >"$0" && exec "$@"', f"{group}/tasks")]
        # unshare ignores Ctrl-C, so that too ends in SIGKILL.
        command += ["timeout", "--foreground", "--kill-after=1", str(SECONDS)]
        command += ["unshare", "--mount", "--net", "--ipc", "--uts", "--pid", "--mount-proc", "--kill-child"]
        command += ["setsid", str(Path(__file__).with_name("enclose")), str(folder)]
        # The user's processes are counted over both sides.
        command += ["prlimit", f"--data={MEMORY}", f"--nproc={2 * PROCESSES}", f"--fsize={largest_file}"]
        command += ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"]
        # With TMPDIR there, the files that the tests make are in the guarded workspace.
        command += [*prefix, "env", f"TMPDIR=/tmp/{WORKSPACE}/tmp", "PATH=/usr/bin:/bin", "sh", "-c", script]
        environment = {"HOME": "/tmp/home", "PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
        status = subprocess.call(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if status != 0:
        ending = (folder / "output").read_text(errors="replace")[-4000:]
        raise Unfinished(f"{folder.name} ended with status {status}:\n{ending}")
