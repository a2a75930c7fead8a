"""Runs the hooks and the agent of the libraries that `./dev test-sanitizers` builds, in hosts that are not rebuilt.

A sanitizer's runtime is preloaded, so to the tracker it is the host's allocator. A JVM does not run under TSan.
"""
from pathlib import Path

import harness
from hosts import EVERY_STACK, Host, library

REPORTS = ["baseline", "summary", "detail", "resident", "diagnose", "statistics", "timeline", "peak"]


def sanitized(name: str) -> Path:
    return harness.ROOT / f"build-{name}/lib/libnmtx.so"


def runtime(name: str) -> str:
    return harness.run("c++", f"-print-file-name=lib{name}.so").stdout.strip()


class Sanitized(harness.TestCase):
    def mix(self, name: str, options: dict[str, str], forks: bool) -> None:
        flag_sets: list[list[str]] = [[], EVERY_STACK]
        for seed, flags in enumerate(flag_sets):
            host = Host([harness.WORKLOADS / "host"],
                        {"LD_PRELOAD": runtime(name), "NMTX_TEST_LIBRARY": str(sanitized(name)), **options})
            self.addCleanup(host.kill)
            host.start_tracker([*flags, "-XX:NMTRecordInterval=50ms"])
            host.open("mixed")
            self.assertEqual(host.call("mix", f"{seed} 12 {int(forks)} {library('forms')}"), 0)
            self.assertEqual(host.owner("libmixed")["mapped_bytes"], host.call("mapped_bytes"))
            self.assertEqual(host.finish(), 0, host.output)


class Asan(Sanitized):
    # The JVM handles faults itself, and keeps most of its memory to the end.
    OPTIONS = {"ASAN_OPTIONS": "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:"
                               f"suppressions={Path(__file__).with_name('asan.supp')}"}

    def test_the_hooks(self) -> None:
        # ASan's own allocator may be locked in a forked child.
        self.mix("asan", self.OPTIONS, forks=False)

    def test_the_agent_in_a_jvm(self) -> None:
        agent = f"-agentpath:{sanitized('asan')}=-XX:NMTSampleInterval=4k"
        jvm = self.start(harness.java_command("Stress", 8, 40, 2000, flags=None,
                                              jvm=[agent, f"-Dlibrary={library('forms')}"]),
                         {"LD_PRELOAD": runtime("asan"), **self.OPTIONS})
        jvm.expect("READY")
        for report in REPORTS:
            jvm.ask(report)
        jvm.send()
        own = dict(word.split("=") for word in jvm.expect("BOOKS").split()[1:])
        detail = jvm.json("detail", "owner=libstress", "threshold=0")
        self.assertEqual(harness.named(detail["owners"], "libstress")["malloc_bytes"], int(own["malloc_bytes"]))
        self.assertTrue(any("Stress." in frame for site in detail["sites"] for frame in site["frames"]))
        jvm.send()
        self.assertEqual(jvm.finish(), 0, jvm.output)


class Tsan(Sanitized):
    def test_the_hooks(self) -> None:
        self.mix("tsan", {"TSAN_OPTIONS": "halt_on_error=1"}, forks=False)
