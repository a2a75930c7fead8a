"""Runs the hooks and the agent of the library that `./dev test-sanitizers` builds, in hosts that are not rebuilt.

ASan's runtime is preloaded, so to the tracker it is the host's allocator. TSan cannot be used so: it starts a thread
by calling malloc, and so the hooks, before instrumented code may run there.
"""
from pathlib import Path

import harness
from hosts import EVERY_STACK, Host, library

REPORTS = ["baseline", "summary", "detail", "resident", "diagnose", "statistics", "timeline", "peak"]
SANITIZED = harness.ROOT / "build-asan/lib/libnmtx.so"
ASAN = {
    "LD_PRELOAD": harness.run("c++", "-print-file-name=libasan.so").stdout.strip(),
    # The JVM handles faults itself, and keeps most of its memory to the end.
    "ASAN_OPTIONS": "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:"
                    f"suppressions={Path(__file__).with_name('asan.supp')}",
}


class Asan(harness.TestCase):
    def test_the_hooks(self) -> None:
        flag_sets: list[list[str]] = [[], EVERY_STACK]
        for seed, flags in enumerate(flag_sets):
            host = Host([harness.WORKLOADS / "host"], {**ASAN, "NMTX_TEST_LIBRARY": str(SANITIZED)})
            self.addCleanup(host.kill)
            host.start_tracker([*flags, "-XX:NMTRecordInterval=50ms"])
            host.open("mixed")
            # Here the tracker allocates from ASan, whose locks may be held at a fork or a signal.
            self.assertEqual(host.call("mix", f"{seed} 12 0 {library('forms')}"), 0)
            self.assertEqual(host.owner("libmixed")["mapped_bytes"], host.call("mapped_bytes"))
            self.assertEqual(host.finish(), 0, host.output)

    def test_the_agent_in_a_jvm(self) -> None:
        agent = f"-agentpath:{SANITIZED}=-XX:NMTSampleInterval=4k"
        jvm = self.start(harness.java_command("Stress", 8, 40, 2000, flags=None,
                                              jvm=[agent, f"-Dlibrary={library('forms')}"]), ASAN)
        jvm.expect("READY")
        for report in REPORTS:
            jvm.ask(report)
        jvm.send()
        own = dict(word.split("=") for word in jvm.expect("COUNTS").split()[1:])
        detail = jvm.json("detail", "owner=libstress", "threshold=0")
        self.assertEqual(harness.named(detail["owners"], "libstress")["malloc_bytes"], int(own["malloc_bytes"]))
        self.assertTrue(any("Stress." in frame for site in detail["sites"] for frame in site["frames"]))
        jvm.send()
        self.assertEqual(jvm.finish(), 0, jvm.output)
