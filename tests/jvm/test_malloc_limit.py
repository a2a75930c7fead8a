"""Holds MallocLimit against a JVM that counts for itself what it was granted."""
import itertools
import json
import re
import resource
import signal
import unittest

import harness
from harness import MIB
from ledgers import ALLOCATORS

LIMIT = 48 * MIB
STEP = 64 << 10  # what each other thread may move a limit by
MANY = 10 ** 6
QUIET = ["-Xint", "-XX:+UseSerialGC"]
# For each kind of limit: its name, the function that fills it, its owner, and a frame of that function's.
SUBJECTS = {"total": ("", "malloc", "liblimited.so", "allocate_through"),
            "category": ("mtOther:", "Unsafe", "Unsafe", "Limited.takeInJava"),
            "owner": ("liblimited:", "malloc", "liblimited.so", "allocate_through")}
BREACH = re.compile(r"nmtx: MallocLimit of (\d+) bytes reached for (.+): (\d+) in use, (\d+) more asked for; (.+) \(pid")


def setUpModule():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class MallocLimit(harness.TestCase):
    def jvm(self, limits, *flags, jvm=QUIET, env=None):
        flags = None if limits is None else [f"-XX:MallocLimit={limits}", *flags]
        process = self.start(harness.java_command("Limited", flags=flags, jvm=jvm), env)
        process.expect("READY")
        return process

    def take(self, jvm, function, size=0, count=1):
        jvm.send(f"{function} {size} {count}")
        _, outcome, held = jvm.expect("DONE").split()
        return outcome, int(held)

    def fill(self, subject, mode):
        """Goes as near to the limit as its precision allows. Gives the JVM, what it holds, and that precision."""
        name, function, owner, _ = SUBJECTS[subject]
        jvm = self.jvm(f"{name}48m:{mode}")
        _, held = self.take(jvm, function, 1000, 30_000)
        summary = jvm.json("summary")
        used = (summary["total"] if subject == "total" else harness.named(summary["owners"], owner))["malloc_bytes"]
        slack = STEP * summary["total"]["threads"] if subject == "total" else 0
        count, rest = divmod(LIMIT - used - slack, 1000)
        self.take(jvm, function, 1000, count)
        self.assertEqual(self.take(jvm, function, rest), ("granted", held + LIMIT - used - slack))
        self.assertNotIn("MallocLimit", jvm.output)
        return jvm, held + LIMIT - used - slack, slack

    def pass_limit(self, jvm, subject, slack):
        jvm.send(f"{SUBJECTS[subject][1]} 8 {2 * slack // 8 + 1}")

    def assert_told_once(self, jvm, subject, outcome):
        name, _, owner, frame = SUBJECTS[subject]
        [(limit, told_name, used, size, told_outcome)] = BREACH.findall(jvm.output)
        self.assertEqual((int(limit), told_name, told_outcome), (LIMIT, name[:-1] or "the total", outcome))
        self.assertGreater(int(used) + int(size), LIMIT)
        self.assertEqual(jvm.output.count("counts towards the limit"), 1)
        self.assertRegex(jvm.output, rf"\n1\. Live malloc \+4\d.* MiB, {owner}\n(   .*\n)*? +at .*{frame}")

    def test_report_prints_once_and_runs_on(self):
        for subject in SUBJECTS:
            with self.subTest(subject):
                jvm, held, slack = self.fill(subject, "report")
                self.pass_limit(jvm, subject, slack)
                jvm.expect("nmtx: MallocLimit")
                jvm.expect("1. ")
                self.assertEqual(self.take(jvm, SUBJECTS[subject][1], MIB, 100)[0], "granted")
                self.assertEqual(jvm.finish(), 0)
                self.assert_told_once(jvm, subject, "running on")
                self.assertIn(f"DONE granted {held + 2 * slack + 8 + 100 * MIB}", jvm.output)

    def test_oom_fails_the_allocation(self):
        for subject in SUBJECTS:
            with self.subTest(subject):
                jvm, held, slack = self.fill(subject, "oom")
                outcome, at_refusal = self.take(jvm, SUBJECTS[subject][1], 8, MANY)
                self.assertEqual(outcome, "OutOfMemoryError" if subject == "category" else "ENOMEM")
                self.assertTrue(held <= at_refusal <= held + 2 * slack, (held, at_refusal))
                if subject != "total":
                    other_function = "malloc" if subject == "category" else "Unsafe"
                    self.assertEqual(self.take(jvm, other_function, MIB, 60), ("granted", 60 * MIB))
                harness.wait_until(lambda jvm=jvm: "What to do" in jvm.output, "the diagnosis")
                self.assertEqual(jvm.finish(), 0)
                self.assert_told_once(jvm, subject, "failing such allocations")

    def test_fatal_prints_the_diagnosis_and_aborts(self):
        for subject in SUBJECTS:
            with self.subTest(subject):
                jvm, held, slack = self.fill(subject, "fatal")
                self.pass_limit(jvm, subject, slack)
                self.assertEqual(jvm.finish(), -signal.SIGABRT)
                self.assert_told_once(jvm, subject, "stopping the process")
                if subject != "category":
                    at_abort = int(re.findall(r"ABORTED (\d+)", jvm.output)[0])
                    self.assertTrue(held <= at_abort <= held + 2 * slack, (held, at_abort))

    def test_oom_holds_at_every_entry_point_of_every_allocator(self):
        functions = {"malloc": "ENOMEM", "calloc": "ENOMEM", "realloc": "ENOMEM", "aligned_alloc": "ENOMEM",
                 "posix_memalign": "ENOMEM", "strdup": "ENOMEM", "nothrow-new": "null", "new": "bad_alloc"}
        for library in ("", *ALLOCATORS.values()):
            jvm = self.jvm("liblimited.so:2000000:oom", env={"LD_PRELOAD": library})
            for function, wanted in functions.items():
                # Debian's mimalloc is built as C, and aborts where the others throw.
                if (library, function) == (ALLOCATORS["mimalloc"], "new"):
                    continue
                with self.subTest(library=library, function=function):
                    outcome, held = self.take(jvm, function, 2000, 5000)
                    self.assertIn(outcome, {wanted, "ENOMEM"} if wanted == "null" else {wanted})
                    owner = harness.named(jvm.json("summary")["owners"], "liblimited")
                    self.assertEqual(held, 2_000_000)
                    self.assertLess(owner["malloc_bytes"] - held, 100)  # the thread's storage for exceptions
                    self.take(jvm, "release")
            self.assertEqual(jvm.finish(), 0)

    def test_a_new_thread_can_throw_at_the_limit(self):
        jvm = self.jvm("liblimited:1m:oom")
        self.assertEqual(self.take(jvm, "malloc", 8, MANY), ("ENOMEM", MIB))
        self.assertEqual(self.take(jvm, "newcomer"), ("bad_alloc", MIB))
        self.assertEqual(jvm.finish(), 0)

    def test_java_gets_its_own_error(self):
        for limit, function, size in (("Other", "Direct", 4096), ("libz*", "Deflater", 256 << 10)):
            with self.subTest(function):
                jvm = self.jvm(f"{limit}:16m:oom")
                outcome, held = self.take(jvm, function, size, 10_000)
                self.assertEqual(outcome, "OutOfMemoryError")
                self.assertAlmostEqual(held, 16 * MIB, delta=MIB)
                self.assertEqual(jvm.finish(), 0)

    def test_each_thread_moves_the_limit_by_no_more_than_a_step(self):
        for mode, interval in itertools.product(("oom", "fatal"), ("512k", "0")):
            with self.subTest(mode=mode, interval=interval):
                jvm = self.jvm(f"liblimited:16m:{mode}", f"-XX:NMTSampleInterval={interval}")
                jvm.send("threads 1000 8")
                held = int(jvm.expect("DONE ENOMEM" if mode == "oom" else "ABORTED").split()[-1])
                self.assertAlmostEqual(held, 16 * MIB, delta=8 * (1000 + (STEP if interval != "0" else 1000)))
                jvm.finish()
                self.assertEqual(len(BREACH.findall(jvm.output)), 1)

    def test_oom_never_fails_the_vms_own_allocations(self):
        jvm = self.jvm("Compiler:1k:oom,class:1k:oom,internal:1k:oom,libjvm:1k:oom", jvm=["-Xbatch"])
        self.assertEqual(self.take(jvm, "Unsafe", 8, 100_000), ("granted", 800_000))
        self.assertEqual(jvm.finish(), 0)
        self.assertIn("libjvm", [breach[1] for breach in BREACH.findall(jvm.output)])

    def test_a_fatal_limit_stops_a_vm_that_is_still_starting(self):
        done = harness.run(*harness.java_command("Limited", flags=["-XX:MallocLimit=200k"]), status=-signal.SIGABRT)
        self.assertRegex(done.stderr, r"(?s)reached for the total.*\n1\. Live malloc .*libjvm")

    def test_limits_stack_up_and_the_last_closes_the_recording(self):
        recording = self.scratch() / "last.nmtx"
        jvm = self.jvm("liblimited:10m:report, libnone:1k, Native Libraries:100m", f"-XX:NMTRecordFile={recording}",
                       "-XX:NMTRecordInterval=1h")
        self.assertIn("no category or owner has been named libnone", jvm.ask("statistics"))
        self.take(jvm, "malloc", MIB, 20)
        jvm.send(f"calloc {500 * MIB} 1")
        self.assertEqual(jvm.finish(), -signal.SIGABRT)
        self.assertEqual([breach[1] for breach in BREACH.findall(jvm.output)], ["liblimited", "Native Libraries"])
        self.assertRegex(jvm.output, r"\n1\. Live malloc \+520 MiB, liblimited")
        last = json.loads(harness.nmtx(recording, "summary", "format=json").stdout)
        self.assertEqual(harness.named(last["owners"], "liblimited")["malloc_bytes"], 520 * MIB)

    def test_after_an_attach_only_newer_blocks_count(self):
        jvm = self.jvm(None)
        self.take(jvm, "malloc", 1024, 4096)
        jvm.ask("attach", "-XX:MallocLimit=liblimited:1m:oom")
        self.assertEqual(self.take(jvm, "malloc", 1024, MANY), ("ENOMEM", 5 * MIB))
        self.take(jvm, "release")
        self.assertEqual(self.take(jvm, "malloc", 1024, MANY), ("ENOMEM", MIB))


if __name__ == "__main__":
    unittest.main()
