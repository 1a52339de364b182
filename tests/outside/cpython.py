"""Modules of CPython's regression tests."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from suite import Result, Results, Suite

FILE_MODULES = """test_os test_posix test_shutil test_tempfile test_pathlib test_glob test_fileio test_file test_stat
test_posixpath test_genericpath test_fcntl test_mmap test_filecmp test_fileinput test_unicode_file
test_unicode_file_functions test_tarfile test_subprocess test_popen test_pty test_resource""".split()
SIGNAL_MODULES = "test_signal test_threadsignals test_eintr test_file_eintr test_fork1 test_wait3 test_wait4".split()
SOCKET_MODULES = "test_socket test_socketserver test_select test_selectors test_poll test_epoll".split()

# Families that have no loopback or that a network namespace does not hold, and look-ups of other hosts.
NOT_LOOPBACK = """*CANTest ISOTPTest J1939Test *RDSTest TIPC* *QIPCRTR* *VSOCK* *Bluetooth* LinuxKernelCryptoAPI
test_idna test_host_resolution_bad_address""".split()
# A jail refuses these, and outside they would load a module. Where UDP-Lite is missing, its tests crash the runner.
RARE_PROTOCOLS = ["*SCTP*", "*UDPLITE*"]


def read(workspace: Path) -> Results:
    results: Results = {}
    for case in ElementTree.parse(workspace / "results.xml").iter("testcase"):
        name = case.get("name")
        if name is None:  # A test with a failed subtest, which then counts as absent.
            continue
        marks = [child.tag for child in case if child.tag in ("skipped", "failure", "error")]
        output = "".join(case.itertext())
        results[name] = Result("pass" if not marks else "skip" if marks[0] == "skipped" else "fail", output)
    return results


def suite_of(modules: Sequence[str], options: Sequence[str] = ()) -> Suite:
    command = shlex.join(["python3", "-m", "test", "--junit-xml", "results.xml", *options, *modules])
    # A module that crashes reports no test at all.
    script = f"{command} 2>&1 | tee log; ! grep ' crashed -- ' log && test -s results.xml"
    # test_mmap makes sparse files of 6 GiB.
    return Suite("/usr/lib/python3.11/test/test_os.py", script, read, largest_file=8 << 30)


FILES = suite_of(FILE_MODULES)
SIGNALS = suite_of(SIGNAL_MODULES)
# test_socketserver asks for the resource `network`, and uses only loopback.
SOCKETS = suite_of(SOCKET_MODULES, ["--use=network", *(f"--ignore={name}" for name in NOT_LOOPBACK + RARE_PROTOCOLS)])
