"""Drives tests/workloads/programs/host.c, a native process that loads libraries and calls them on request."""
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import LIBRARY, NMTX, WORKLOADS, Process, TestCase, named

EVERY_STACK = ["-XX:NMTSampleInterval=0"]


def library(name: str) -> Path:
    return WORKLOADS / f"lib{name}.so"


SEALED_SYMBOLS = {"LD_PRELOAD": str(library("sealed_symbols"))}


class Host(Process):
    def order(self, line: str) -> int:
        self.send(line)
        return int(self.expect("OK ").split()[1])

    def open(self, name: str | Path) -> None:
        self.order(f"open {library(name) if isinstance(name, str) else name}")

    def call(self, function: str, text: object = "") -> int:
        return self.order(f"call {function} {text}")

    def start_tracker(self, flags: Sequence[str] = ()) -> None:
        self.open("starter")
        assert self.call("start", ",".join(flags)) == 0, self.output

    def owner(self, name: str) -> Any:
        return named(self.json("summary")["owners"], name)

    def holdings(self, name: str) -> tuple[int, int]:
        """The live blocks and bytes of the owners whose names contain `name`."""
        rows = [row for row in self.json("summary")["owners"] if name in row["name"]]
        return sum(row["malloc_blocks"] for row in rows), sum(row["malloc_bytes"] for row in rows)


class HostTestCase(TestCase):
    def host(self, flags: Sequence[str] | None = (), env: Mapping[str, str] | None = None) -> Host:
        """With `flags` of None it starts untracked."""
        runner = [] if flags is None else [NMTX, "run", *flags, "--"]
        host = Host([*runner, WORKLOADS / "host"], {"NMTX_TEST_LIBRARY": str(LIBRARY), **(env or {})})
        self.addCleanup(host.kill)
        return host
