"""stress-ng's file and process stressors, each for a few operations that it verifies.

Left out of its class `filesystem`:
    bind-mount, binderfs, fanotify   mount file systems, or watch every mount of the host
    getdent, procfs                  walk /dev, /proc/sys or /sys
    io, iomix                        flush every file system of the host in a loop, and iomix drops its caches
Left out of those for processes:
    forkheavy, vforkmany, mmapfork   grow until memory or process numbers run out
    oom-pipe, resources              the same, with pipes and other kernel objects
    cyclic, softlockup               take a processor with real-time priority
    netlink-proc, netlink-task       listen to all processes of the host
"""

import re
from pathlib import Path

from suite import Result, Results, Suite

FILES = """access chattr chdir chmod chown copy-file dentry dir dirdeep dirmany dnotify dup eventfd fallocate fcntl
fiemap file-ioctl filename flock fpunch fsize fstat handle hdd inode-flags inotify ioprio lease link locka lockf lockofd
mknod open rename symlink sync-file touch utime verity xattr""".split()
PROCESSES = """clone daemon exec exit-group fork kill nice pidfd prctl pthread ptrace rlimit session spawn vfork wait
zombie""".split()
PIPES = "fifo pipe pipeherd poll sendfile splice tee vm-splice".split()
SIGNALS = """alarm itimer sigabrt sigchld sigfd sigfpe sigio signal signest sigpending sigpipe sigq sigrt sigsegv
sigsuspend sigtrap""".split()
STRESSORS = FILES + PROCESSES + PIPES + SIGNALS

# Few enough to end well before the timeout, whose signal can interrupt a brokered call.
OPERATIONS = 20
FEWER_OPERATIONS = {"link": 1, "symlink": 1} | dict.fromkeys("fallocate fpunch fsize inotify ioprio xattr".split(), 3)
SECONDS = 40
END_ONLY_BY_TIMEOUT = ("inode-flags", "pipeherd")
# By default these take gigabytes, thousands of processes, or the host's /dev.
BOUNDS = {
    "chdir": "--chdir-dirs 64",
    "clone": "--clone-max 8",
    "copy-file": "--copy-file-bytes 128M",
    "dir": "--dir-dirs 64",
    "dirdeep": "--dirdeep-inodes 200",
    "exec": "--exec-max 4",
    "fallocate": "--fallocate-bytes 4M",
    "fiemap": "--fiemap-bytes 4M",
    "fstat": "--fstat-dir samples",
    "hdd": "--hdd-bytes 4M",
    "open": "--open-max 64",
    "pthread": "--pthread-max 8",
    "sync-file": "--sync-file-bytes 4M",
    "zombie": "--zombie-max 8",
}
NO_RESOURCE, NOT_IMPLEMENTED = 3, 4  # Exit statuses.

SETUP = "mkdir logs samples samples/folder; touch samples/file; ln -s file samples/link"


def command_for(name: str) -> str:
    operations = FEWER_OPERATIONS.get(name, OPERATIONS)
    seconds = 1 if name in END_ONLY_BY_TIMEOUT else SECONDS
    return (f"timeout --signal=KILL {seconds + 20} stress-ng --{name} 1 --{name}-ops {operations} "
            f"{BOUNDS.get(name, '')} --verify --timeout {seconds} --metrics-brief --temp-path tmp >logs/{name} 2>&1; "
            f"echo status $? >>logs/{name}")


def result_of(name: str, log: str) -> Result:
    status = int(log.split()[-1])
    counted = re.search(rf"\] {name} +(\d+) ", log)
    operations = int(counted[1]) if counted else 0
    if status in (NO_RESOURCE, NOT_IMPLEMENTED) or (status == 0 and operations == 0 and "skip" in log):
        return Result("skip", log)
    # Some stressors report a failure and still exit with 0. On a busy machine, `zombie` does so outside too.
    if status != 0 or re.search(r"stress-ng: fail:(?!.* expected zombie state)", log):
        return Result("fail", log)
    return Result("pass" if operations > 0 else "idle", log)


def read(workspace: Path) -> Results:
    return {name: result_of(name, (workspace / "logs" / name).read_text(errors="replace")) for name in STRESSORS}


SUITE = Suite("/usr/bin/stress-ng", "\n".join(map(command_for, STRESSORS)), read, SETUP)
