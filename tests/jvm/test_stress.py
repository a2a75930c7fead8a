"""Holds the counters against a program's own, after 200 threads have allocated amid every kind of churn.

This is the short form. `./dev stress` sets NMTX_STRESS=full for the long one.
"""
import itertools
import os
import sys
import time

import harness

THREADS = 200
FULL = os.environ.get("NMTX_STRESS") == "full"
LIVES = 5000 if FULL else 400
REPORTS = ["baseline", "summary", "detail by=thread", "resident", "diagnose", "detail.diff", "statistics", "peak",
           "timeline", "trim", "dump format=pprof file={folder}/profile", "dump format=nmtx file={folder}/dump"]
COUNTERS = ["allocated_blocks", "allocated_bytes", "malloc_blocks", "malloc_bytes", "mapped_bytes"]


class Stress(harness.TestCase):
    def test_at_the_default_interval(self):
        self.stress(allocations=10**9 if FULL else 10**7, every_stack=False)

    def test_with_a_stack_at_every_allocation(self):
        self.stress(allocations=10**7 if FULL else 200_000, every_stack=True)

    def stress(self, allocations, every_stack):
        folder = self.scratch()
        flags = [f"-XX:NMTRecordFile={folder}/run.nmtx", *(["-XX:NMTSampleInterval=0"] if every_stack else [])]
        jvm = self.start(harness.java_command("Stress", THREADS, LIVES, allocations // LIVES, flags=flags,
                                              jvm=[f"-Dlibrary={harness.WORKLOADS}/libforms.so"]))
        jvm.expect("READY")
        reports = self.ask_until_it_is_done(jvm, folder)

        own = self.assert_counts_agree(jvm, every_stack)
        self.assertGreaterEqual(own["allocated_blocks"], allocations)
        self.assertGreater(min(own["malloc_blocks"], own["mapped_bytes"], own["unloaded_classes"]), 0)
        # Its constructor allocates one block at each load.
        reloaded = harness.named(jvm.json("summary", "threshold=0")["owners"], "libforms")
        self.assertEqual((reloaded["allocated_blocks"], reloaded["malloc_blocks"]), (own["lives"], 0))

        jvm.send()
        self.assertEqual(self.assert_counts_agree(jvm, every_stack)["malloc_blocks"], 0)
        events = jvm.json("statistics")["events"]
        self.assertEqual((events["missed_frees"], events["lost_blocks"]), (0, 0))
        self.assertEqual(jvm.finish(), 0, jvm.output[-4000:])
        print(f"{own['allocated_blocks']:,} allocations, {own['lives']:,} threads and library loads, "
              f"{own['unloaded_classes']:,} unloaded classes, {reports:,} reports", file=sys.stderr, end=" ... ")

    def ask_until_it_is_done(self, jvm, folder):
        """The JVM works on until each report has been taken once. Returns the number taken."""
        seen, moved_at = 0, time.monotonic()
        for count, report in enumerate(itertools.cycle(REPORTS), 1):
            self.assertIsNone(jvm.popen.poll(), jvm.output[-4000:])
            harness.wait_until(lambda: self.is_answered(jvm, report.format(folder=folder)), report)
            if count == len(REPORTS):
                jvm.send()
            if "COUNTS" in jvm.output:
                return count
            if len(jvm.output) > seen:
                seen, moved_at = len(jvm.output), time.monotonic()
            self.assertLess(time.monotonic() - moved_at, harness.TIMEOUT, "the JVM makes no progress")

    def is_answered(self, jvm, report):
        """Among hundreds of busy threads, the socket's may not get a core before the client gives up."""
        done = harness.nmtx(jvm.pid, *report.split(), status=None)
        self.assertTrue(done.returncode == 0 or "did not answer in time" in done.stderr, done.stderr)
        return done.returncode == 0

    def assert_counts_agree(self, jvm, every_stack):
        own = {key: int(value) for key, value in (word.split("=") for word in jvm.expect("COUNTS").split()[1:])}
        detail = jvm.json("detail", "owner=libstress", "threshold=0")
        counted = harness.named(detail["owners"], "libstress")
        self.assertEqual({key: counted[key] for key in COUNTERS}, {key: own[key] for key in COUNTERS})
        if every_stack:
            self.assertEqual(sum(site["bytes"] for site in detail["sites"]), own["malloc_bytes"] + own["mapped_bytes"])
        return own
