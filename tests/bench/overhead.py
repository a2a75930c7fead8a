#!/usr/bin/env python3
"""What tracking costs: the time and peak resident size of Speed.java, against an untracked JVM and other tools.

The contenders take turns, and each one's best run counts, since other load only ever adds time.
Exits with 1 if nmtx misses a target.
"""
import argparse
import math
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import LIBRARY, java_command, run


class Cost(NamedTuple):
    time: float
    mib: float = math.inf


class Contender(NamedTuple):
    jvm: tuple[str, ...] = ()
    launcher: tuple[str, ...] = ()
    slow: bool = False  # it gets a tenth of the operations
    against: str = "untracked"


# The most that nmtx may cost, as a ratio of times and as added memory.
TARGETS = {
    "jni 1 200000": {"nmtx": Cost(1.35, 6), "nmtx every stack": Cost(25)},
    "jni 2 200000": {"nmtx": Cost(1.35, 6), "nmtx every stack": Cost(25)},
    "unsafe 1 100000": {"nmtx": Cost(1.30), "nmtx every stack": Cost(15)},
    "sqlite 1 3000": {"nmtx": Cost(1.05), "nmtx every stack": Cost(5)},
    "jni-big 1 50000": {"nmtx": Cost(1.30, 36)},
}


def contenders(async_profiler: Path | None) -> dict[str, Contender]:
    jemalloc = ("env", "LD_PRELOAD=libjemalloc.so.2")
    known = {
        "untracked": Contender(),
        "nmtx": Contender((f"-agentpath:{LIBRARY}",)),
        "nmtx every stack": Contender((f"-agentpath:{LIBRARY}=-XX:NMTSampleInterval=0",), slow=True),
        "HotSpot summary": Contender(("-XX:NativeMemoryTracking=summary",)),
        "HotSpot detail": Contender(("-XX:NativeMemoryTracking=detail",)),
        "heaptrack": Contender(launcher=("heaptrack", "--output", "trace"), slow=True),
        "jemalloc": Contender(launcher=jemalloc),
        "jemalloc's sampler": Contender(launcher=(*jemalloc, "MALLOC_CONF=prof:true,abort_conf:true"),
                                        against="jemalloc"),
    }
    if async_profiler:
        for name, interval in [("async-profiler", "512k"), ("async-profiler every", "1")]:
            agent = f"-agentpath:{async_profiler.resolve()}=start,nativemem={interval},file=trace.jfr"
            known[name] = Contender((agent,), slow=True)
    return known


def measure(contender: Contender, workload: str) -> Cost:
    """Nanoseconds for each operation, and the peak resident size."""
    name, threads, operations = workload.split()
    jvm = [*contender.jvm, "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch"]
    command = java_command("Speed", name, threads, int(operations) // (10 if contender.slow else 1), flags=None, jvm=jvm)
    with tempfile.TemporaryDirectory() as folder:
        output = run(*contender.launcher, *command, cwd=Path(folder)).stdout
    found = re.search(r"ns_per_op=([\d.]+) peak_rss_kb=(\d+)", output)
    assert found, f"no result in {output!r}"
    return Cost(float(found[1]), int(found[2]) / 1024)


def best_costs(field: dict[str, Contender], workload: str, runs: int) -> dict[str, Cost]:
    rounds = [{name: measure(contender, workload) for name, contender in field.items()} for _ in range(runs)]
    return {name: Cost(min(each[name].time for each in rounds), min(each[name].mib for each in rounds))
            for name in field}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench overhead", description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(TARGETS), metavar="'WORKLOAD THREADS OPERATIONS'")
    parser.add_argument("--runs", type=int, default=5, choices=range(1, 101), metavar="N")
    parser.add_argument("--alone", action="store_true", help="leave the other tools out")
    parser.add_argument("--async-profiler", type=Path, metavar="libasyncProfiler.so")
    args = parser.parse_args()

    missed = False
    print(f"{'workload':18}{'contender':22}{'ns/op':>10}{'ratio':>8}{'added MiB':>11}  target")
    for workload in args.workloads:
        field = {name: each for name, each in contenders(args.async_profiler).items()
                 if (name.startswith(("untracked", "nmtx")) or not args.alone)
                 and not (each.slow and workload.startswith("jni-big"))}  # filling its heap would take minutes
        costs = best_costs(field, workload, args.runs)
        for name, cost in costs.items():
            base = costs[field[name].against]
            ratio, added = cost.time / base.time, cost.mib - base.mib
            outcome = ""
            if target := TARGETS.get(workload, {}).get(name):
                met = ratio <= target.time and added <= target.mib
                missed |= not met
                memory = f", {target.mib:g} MiB" if math.isfinite(target.mib) else ""
                outcome = f"  {target.time:g}x{memory}: {'met' if met else 'MISSED'}"
            print(f"{workload:18}{name:22}{cost.time:10.1f}{ratio:8.2f}{added:+11.1f}{outcome}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
