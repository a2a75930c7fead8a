"""Steers injector.cpp, which fails each call site of the library once, in the order in which they are reached."""
import contextlib
import mmap
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness

LIBRARY = harness.BUILD / "faults/libnmtx.so"

# How many frames tell one site from another. The first three are the injector's and operator new.
DEPTH = 32 if "NMTX_TEST_LONG" in os.environ else 5
LOSSES = ["lost_blocks", "lost_regions", "lost_stacks", "lost_names", "account_overflows"]

# The next new site fails; or it does, and so does every later call of its function; or each new site fails.
ONCE, LASTING, EACH = 1, 2, 3

SITE = struct.Struct("24sQ32Q")


def tells_of_loss(statistics: Any) -> bool:
    """Whether it gives a reason for the counts to be wrong."""
    return (any(statistics["events"][loss] for loss in LOSSES)
            or any(each["feature"] == "hooks" for each in statistics["degraded"]))


class Board:
    """For processes that work in `folder`."""

    def __init__(self, folder: Path):
        (folder / "faults").write_bytes(bytes(24 + SITE.size + (8 << 16)))
        with (folder / "faults").open("r+b") as file:
            self._bytes = mmap.mmap(file.fileno(), 0)
        self._words = memoryview(self._bytes).cast("Q")
        self._words[2] = DEPTH

    @property
    def faults(self) -> int:
        return self._words[1]

    @contextlib.contextmanager
    def armed(self, mode: int) -> Iterator[None]:
        self._words[0] = mode
        try:
            yield
        finally:
            self._words[0] = 0

    def rounds(self) -> Iterator[None]:
        """Goes on until a round meets no new site."""
        before = -1
        while before != self.faults:
            before = self.faults
            yield

    @contextlib.contextmanager
    def naming_the_site(self) -> Iterator[None]:
        try:
            yield
        except Exception as failure:
            raise AssertionError(f"after a failure of {self._last_site()}: {failure}") from failure

    def _last_site(self) -> str:
        function, depth, *offsets = SITE.unpack_from(self._bytes, 24)
        addresses = [hex(offset - 1) for offset in offsets[1:depth]]
        lines = harness.run("addr2line", "--exe", LIBRARY, "--inlines", *addresses).stdout.splitlines()
        own = [line.split(" ")[0] for line in lines if not line.startswith(("/usr/", "?")) and "injector" not in line]
        name: str = function.rstrip(b"\0").decode()
        return f"{name} in {' < '.join(os.path.basename(line) for line in own)}"
