"""The container's figures in every place that shows them, from made-up cgroup folders."""
import json
import re
from collections.abc import Mapping
from pathlib import Path

import timelines
import viewers
from harness import MIB, wait_until


def write_cgroup(root: Path, version: int, files: Mapping[str, object]) -> None:
    """The process is in /pod/app, and the files' names are relative to /pod."""
    group, mount = ("4:memory", "cgroup none rw,memory") if version == 1 else ("0:", "cgroup2 none rw")
    texts = {"proc/self/cgroup": f"{group}:/pod/app", "proc/self/mountinfo": f"1 0 0:1 / /cg rw - {mount}"}
    for name, text in (texts | {f"cg/pod/{name}": str(text) for name, text in files.items()}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / f"{name}.new").write_text(f"{text}\n")
        (root / f"{name}.new").replace(root / name)


class Container(timelines.TestCase):
    def inside(self, version: int, files: Mapping[str, object]) -> timelines.Steps:
        self.root = self.scratch()
        write_cgroup(self.root, version, files)
        return self.steps("-XX:+PrintNMTNearLimit", "-XX:NMTRecordInterval=100ms", env={"NMTX_SYSTEM_ROOT": str(self.root)})

    def metrics_of(self, process: timelines.Steps) -> dict[str, float]:
        text = viewers.Server(self, process.pid).get("/metrics")
        return {name: float(value) for name, value in re.findall(r"^nmtx_(\w+)\{.*\} (\S+)$", text, re.M)}

    def assert_figures(self, process: timelines.Steps, limit: int, unreclaimable: int | None) -> None:
        container = process.json("resident")["container"]
        moment = process.json("timeline")["moments"][-1]
        metrics = self.metrics_of(process)
        self.assertEqual([(container["limit_bytes"], container["unreclaimable_bytes"]),
                          (moment["container_limit_bytes"], moment["container_unreclaimable_bytes"]),
                          (metrics["container_limit_bytes"], metrics.get("container_unreclaimable_bytes"))],
                         3 * [(limit, unreclaimable)])

    def test_the_kernels_caches_raise_no_alarm_under_version_1(self) -> None:
        def files(rss: int, kernel: int) -> dict[str, object]:
            return {"app/memory.limit_in_bytes": 1024 * MIB, "app/memory.kmem.usage_in_bytes": kernel * MIB,
                    "app/memory.stat": f"total_rss {rss * MIB}\ntotal_cache {20 * MIB}\ntotal_shmem 0",
                    "app/memory.usage_in_bytes": (rss + 20 + kernel) * MIB}

        process = self.inside(1, files(rss=280, kernel=700))
        self.assert_figures(process, 1024 * MIB, 280 * MIB)
        write_cgroup(self.root, 1, files(rss=850, kernel=130))
        self.assertIn("80% of its limit: 850 of 1024 MiB", process.expect("nmtx: the container has passed"))

    def test_growth_of_the_kernels_caches_is_no_finding_under_version_1(self) -> None:
        def files(kernel: int) -> dict[str, object]:
            return {"app/memory.limit_in_bytes": 1024 * MIB, "app/memory.kmem.usage_in_bytes": kernel * MIB,
                    "app/memory.stat": f"total_rss {600 * MIB}\ntotal_cache 0", "app/memory.usage_in_bytes": (600 + kernel) * MIB}

        process = self.inside(1, files(kernel=10))
        write_cgroup(self.root, 1, files(kernel=400))
        diagnosis = process.json("diagnose")
        self.assertEqual(diagnosis["findings"], [])
        self.assertIn("+390 MiB", " ".join(diagnosis["notes"]))

    def test_without_its_statistics_the_part_that_cannot_be_reclaimed_is_unknown(self) -> None:
        process = self.inside(2, {"app/memory.max": 1024 * MIB, "app/memory.current": 1000 * MIB})
        self.assert_figures(process, 1024 * MIB, None)
        self.assertRegex(process.ask("resident"), r"unknown +Cannot be reclaimed")
        self.assertIn("an unknown part cannot be reclaimed", process.ask("timeline"))
        self.assertIn("container unknown of 1.0 GiB", process.ask("top", "count=1"))
        counters = [event["args"] for event in json.loads(process.ask("dump", "format=trace"))["traceEvents"]
                    if event["name"] == "memory"]
        self.assertEqual({(each["container_limit"], each.get("container_unreclaimable")) for each in counters},
                         {(1024 * MIB, None)})

    def test_an_ancestors_memory_high_is_the_limit(self) -> None:
        process = self.inside(2, {"memory.high": 500 * MIB, "memory.current": 490 * MIB,
                                  "memory.stat": f"anon {460 * MIB}\nfile {30 * MIB}", "app/memory.high": "max",
                                  "app/memory.max": 1024 * MIB, "app/memory.current": 100 * MIB})
        self.assert_figures(process, 500 * MIB, 460 * MIB)
        self.assertIn("90% of its limit: 460 of 500 MiB", process.expect("nmtx: the container has passed"))
        self.assertRegex(process.ask("resident"), r"500 MiB +Throttled above.*\n +1.0 GiB +Killed at")
        metrics = self.metrics_of(process)
        self.assertEqual((metrics["container_high_bytes"], metrics["container_max_bytes"]), (500 * MIB, 1024 * MIB))

    def test_the_metrics_say_how_old_their_ledger_is(self) -> None:
        process = self.inside(2, {})
        server = viewers.Server(self, process.pid)

        def age_by_timeline() -> tuple[int, int]:
            moment = process.json("timeline")["moments"][-1]
            measured_ms = moment.get("resident", moment)["time_ms"]
            return measured_ms, moment["time_ms"] - measured_ms

        def scrape_of_an_old_ledger() -> tuple[int, str, int] | None:
            before, metrics, after = age_by_timeline(), server.get("/metrics"), age_by_timeline()
            return (before[1], metrics, after[1]) if before[0] == after[0] and before[1] >= 300 else None

        least_ms, metrics, most_ms = wait_until(scrape_of_an_old_ledger, "a ledger to age")
        [seconds] = re.findall(r"^nmtx_ledger_age_seconds\{.*\} (\S+)$", metrics, re.M)
        self.assertTrue(least_ms <= round(1000 * float(seconds)) <= most_ms, (least_ms, seconds, most_ms))
