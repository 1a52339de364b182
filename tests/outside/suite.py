"""What the driver needs to know of a suite."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Result:
    outcome: Literal["pass", "fail", "skip", "idle", "absent"]  # Idle: it passed without doing an operation.
    output: str = ""


Results = dict[str, Result]


@dataclass(frozen=True)
class Suite:
    needs: str  # A path that is there once the suite's package is installed.
    script: str  # For `sh`, in the workspace. It exits with 0 if the suite ran to its end, whatever the results.
    read: Callable[[Path], Results]  # From the workspace, afterwards.
    setup: str = ""  # Runs once, outside. Both sides start with the workspace that it leaves.
    largest_file: int = 256 << 20
