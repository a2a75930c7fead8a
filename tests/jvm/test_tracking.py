"""The NMT commands and the flags, against real JVMs with known faults."""
import re
import unittest

from harness import (INCIDENTS, LIBRARY, MIB, NMTX, TestCase, java_command, named, nmtx, run, start_incident)

LEAKED_BLOCKS = 1_000_000
LEAKED_BYTES = 208 * LEAKED_BLOCKS


class JniLeak(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.jvm = start_incident("jni-leak")
        cls.addClassCleanup(cls.jvm.kill)
        cls.jvm.ask("baseline")
        cls.jvm.proceed()

    def test_summary_counts_every_block(self):
        for command in ("summary", "summary.diff"):
            owner = named(self.jvm.json(command)["owners"], "libfaulty")
            self.assertEqual((owner["malloc_blocks"], owner["malloc_bytes"]), (LEAKED_BLOCKS, LEAKED_BYTES))
            self.assertEqual(owner["allocated_blocks"], 21 * LEAKED_BLOCKS)

    def test_the_top_site_runs_from_the_library_to_java(self):
        top = self.jvm.json("detail.diff")["sites"][0]
        self.assertIn("faulty::remember_entry", top["frames"][0])
        self.assert_frames(top["frames"], ["Java_Incident_handle", "Incident.serveRequests(Incident.java:", "Incident.main"])

    def test_the_top_site_is_sized_within_15_percent(self):
        # About 400 samples put 15% at three standard deviations, which one run in 400 exceeds.
        def is_within(jvm):
            return abs(jvm.json("detail.diff")["sites"][0]["bytes"] / LEAKED_BYTES - 1) <= 0.15

        if not is_within(self.jvm):
            again = self.incident("jni-leak")
            again.ask("baseline")
            again.proceed()
            self.assertTrue(is_within(again))

    def test_owners_and_categories_add_up_to_the_total(self):
        report = self.jvm.json("summary")
        for rows in ("owners", "categories"):
            for figure, total in report["total"].items():
                self.assertEqual(sum(row[figure] for row in report[rows]), total, f"{figure} of {rows}")

    def test_parsers_of_hotspots_text_find_the_categories_and_nothing_else(self):
        names = {row["name"] for row in self.jvm.json("summary")["categories"]}
        text = self.jvm.ask("summary", "scale=B")
        loosely = {name.strip() for name in re.findall(r"([A-Z][A-Za-z ]*).*reserved=\d+, committed=\d+", text)}
        by_dash = set(re.findall(r"^-\s+(.+?) \(reserved=\d+, committed=\d+\)$", text, re.M))
        self.assertEqual(loosely, by_dash | {"Total"})
        self.assertLessEqual(by_dash, names)
        self.assertLessEqual({"Java Heap", "Thread", "Code", "GC", "Native Libraries"}, by_dash)
        self.assertRegex(text, rf"Java Heap \(reserved={256 * MIB}, ")

        text = self.jvm.ask("summary")
        self.assertRegex(text, r"(?m)^Total: reserved=\d+KB, committed=\d+KB$")
        for line in re.findall(r"^-.*", text, re.M):
            self.assertRegex(line, r"^- +[A-Z][\w ]+ \(reserved=\d+KB, committed=\d+KB\)$")

    def test_options_select_and_order(self):
        report = self.jvm.json("detail", "owner=FAULTY", "by=thread")
        self.assertEqual([row["name"] for row in report["owners"]], ["libfaulty.so"])
        self.assertEqual(report["sites"][0]["thread"], "main")
        blocks = [site["blocks"] for site in self.jvm.json("detail", "sort=blocks")["sites"]]
        self.assertEqual(blocks, sorted(blocks, reverse=True))
        self.assertEqual(len(self.jvm.json("detail.diff", "threshold=50")["sites"]), 1)
        self.assertRegex(self.jvm.ask("summary.diff", "scale=MB"), r"198MB \+198MB +1000000 \+1000000 .* libfaulty.so")

    def test_jcmds_command_name_is_optional(self):
        self.assertEqual(self.jvm.json("VM.native_memory", "summary", "owner=faulty")["owners"],
                         self.jvm.json("owner=faulty")["owners"])

    def test_statistics_show_a_small_tracker_that_lost_nothing(self):
        statistics = self.jvm.json("statistics")
        self.assertTrue(0 < statistics["own_bytes"] < LEAKED_BYTES / 5, statistics)
        self.assertEqual(statistics["degraded"], [])
        self.assertEqual(statistics["events"]["missed_frees"], 0)

    def test_growth_above_a_limit_exits_with_3(self):
        self.assertIn("libfaulty", self.jvm.ask("diagnose", "fail-above=100m", status=3))
        self.jvm.ask("diagnose", "fail-above=1g", status=0)


class OtherIncidents(TestCase):
    def test_the_top_site_names_the_java_method(self):
        for name in ("deflater", "sqlite", "direct", "mmap"):
            with self.subTest(name):
                jvm = self.incident(name)
                jvm.ask("baseline")
                jvm.proceed()
                top, *others = jvm.json("detail.diff")["sites"]
                self.assert_frames(top["frames"], INCIDENTS[name]["frames"])
                self.assertNotIn(top["frames"], [site["frames"] for site in others if site["owner"] == top["owner"]])
                self.assertIn(INCIDENTS[name].get("owner", ""), top["owner"])
                self.assertEqual(jvm.finish(), 0, jvm.output)

    def test_direct_buffers_match_hotspots_own_count(self):
        jvm = self.incident("direct", jvm=["-XX:NativeMemoryTracking=summary", "-XX:+UnlockDiagnosticVMOptions",
                                           "-XX:+PrintNMTStatistics"])
        jvm.proceed()
        ours = named(jvm.json("summary")["categories"], "Other")["malloc_bytes"]
        jvm.finish()
        theirs = int(re.search(r"Other \(reserved=(\d+)", jvm.output)[1])
        self.assertAlmostEqual(ours, theirs, delta=MIB / 16)
        self.assertGreaterEqual(ours, 200 * MIB)


class Flags(TestCase):
    def test_off_tracks_nothing(self):
        jvm = self.incident("mmap", ["-XX:NativeMemoryTracking=off"])
        jvm.proceed()
        self.assertIn("is not tracked", nmtx(jvm.pid, status=1).stderr)
        self.assertEqual(jvm.finish(), 0)

    def test_summary_mode_counts_without_stacks(self):
        jvm = self.incident("jni-leak", ["-XX:NativeMemoryTracking=summary"])
        jvm.proceed()
        self.assertEqual(named(jvm.json("summary")["owners"], "libfaulty")["malloc_bytes"], LEAKED_BYTES)
        self.assertIn("NativeMemoryTracking=detail", nmtx(jvm.pid, "detail", status=1).stderr)

    def test_stack_depth_keeps_the_innermost_frames(self):
        jvm = self.incident("mmap", ["-XX:NMTStackDepth=3"])
        jvm.proceed()
        sites = jvm.json("detail")["sites"]
        self.assertIn("faulty::grow_pool", sites[0]["frames"][0])
        self.assertEqual(max(sum(not frame.startswith("[") for frame in site["frames"]) for site in sites), 3)

    def test_each_source_overrides_the_weaker_ones(self):
        jvm = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:NMTSampleInterval=1m"]
        variable = {"NMTX_OPTIONS": "-XX:NMTSampleInterval=2M\r"}
        for flags, env, interval in [([], {}, 1), ([], variable, 2), (["-XX:NMTSampleInterval=3m"], variable, 3)]:
            process = self.incident("healthy", flags, jvm, env).json("summary")["process"]
            self.assertEqual((process["mode"], process["sample_interval"]), ("detail", interval * MIB))

    def test_the_summary_is_printed_once_at_exit(self):
        done = run(*java_command("Incident", "mmap", flags=["-XX:+PrintNMTStatistics"]))
        self.assertEqual(done.stdout, "READY\nDONE\n")
        self.assertEqual(done.stderr.count("\nTotal: reserved="), 1)
        self.assertRegex(done.stderr, r"409600KB .* libfaulty.so")

    def test_a_bad_flag_stops_the_jvm_and_names_the_right_one(self):
        done = run(*java_command("Incident", "healthy", flags=["-XX:NMTStakDepth=3"]), status=1)
        self.assertIn("'-XX:NMTStakDepth=3'; did you mean -XX:NMTStackDepth=N?", done.stderr)
        self.assertNotIn("READY", done.stdout)


class Lifetime(TestCase):
    def test_a_diff_needs_a_baseline_and_shutdown_leaves_the_jvm_running(self):
        jvm = self.incident("mmap")
        self.assertIn("No baseline", nmtx(jvm.pid, "summary.diff", status=1).stderr)
        self.assertIn("turned off", jvm.ask("shutdown"))
        self.assertIn("is not tracked", nmtx(jvm.pid, status=1).stderr)
        jvm.proceed()
        self.assertEqual(jvm.finish(), 0)

    def test_run_tracks_a_jvm_behind_a_script(self):
        script = self.start([NMTX, "run", "-XX:NMTSampleInterval=1m", "--", "sh", "-c",
                             'exec 3<&0; "$@" <&3 & echo "PID $!"; wait $!; exit 7', "sh",
                             *java_command("Incident", "mmap", flags=None)])
        pid = script.expect("PID").split()[1]
        script.expect("READY")
        script.proceed()
        self.assertIn("Incident.reservePools", nmtx(pid, "detail").stdout)
        self.assertIn("every 1.0 MiB", nmtx(pid, "statistics").stdout)
        self.assertEqual(script.finish(), 7)


class Library(unittest.TestCase):
    def test_it_needs_only_glibc(self):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", LIBRARY).stdout)
        self.assertIn("libc.so.6", needed)
        for name in needed:
            self.assertRegex(name, r"^(lib(c|m|dl|rt|pthread)|ld-linux.*|ld64)\.so")
