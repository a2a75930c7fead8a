"""What a run needs from an application, and how one is installed."""
import os
import shutil
import sys
from pathlib import Path
from typing import Protocol

from harness import run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nmtx/real"


class Application(Protocol):
    package: str  # how the names of its Java classes start
    pid: int  # the one that questions are put to
    jvm_pid: int

    @property
    def output(self) -> str:
        """What it has printed so far."""

    def work(self) -> None:
        """Does one round of its work, and fails if the result is wrong."""

    def heap_used_bytes(self) -> int:
        """By the JVM's own count."""


def installed(name: str, package: str, landmark: str) -> Path:
    """The file that matches `landmark` in a package from conda-forge, which is first installed if need be."""
    prefix = CACHE / name
    if not any(prefix.glob(landmark)):
        if not shutil.which("micromamba"):
            sys.exit(f"real: install micromamba, or unpack conda-forge's {package} into {prefix}")
        print(f"Installing {package} into {prefix}", file=sys.stderr)
        run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--override-channels",
            "--channel", "conda-forge", "--no-deps", package)
    return next(prefix.glob(landmark))
