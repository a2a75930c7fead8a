"""What `diagnose` says of a span whose two ends do not tell the whole story."""
import datetime

import harness
import timelines
from harness import MIB, wait_until
from ledgers import fixture_cgroup
from timelines import report

SIZE = 100 * MIB


def take(process, function, slot, size=SIZE):
    process.do(function, slot, size)
    process.do("touch", slot, size)


def await_tick(process):
    now = process.json("summary")["time_ms"]
    return wait_until(lambda: [moment["time_ms"] for moment in process.json("timeline")["moments"][:-1]
                               if moment["time_ms"] > now], "a tick")[0]


def blamed(findings):
    return [finding["application_frame"] for finding in findings]


class Spans(timelines.TestCase):
    def test_a_span_outside_the_recording_is_an_error(self):
        file = self.scratch() / "app.nmtx"
        process = self.steps(f"-XX:NMTRecordFile={file}")
        self.assertIn("is after what was recorded", harness.nmtx(process.pid, "diagnose", "since=@1h", status=2).stderr)
        process.finish()
        tomorrow = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days=1)
        for command in ("diagnose", "timeline"):
            for words in (["since=2020-01-01T00:00Z", "until=2020-01-02T00:00Z"], ["since=2h", "until=1h"],
                          [f"since={tomorrow:%Y-%m-%dT%H:%MZ}"], ["since=@1h", "until=@2h"]):
                self.assertIn("what was recorded, which is the", harness.nmtx(file, command, *words, status=2).stderr)
        self.assertIn("nothing was recorded", harness.nmtx(file, "diagnose", "since=0s", status=2).stderr)
        self.assertIn("end of the recording", " ".join(report(file, "diagnose", "since=1d", "until=@1h")["notes"]))

    def test_a_burst_shows_with_its_stack(self):
        for interval, size in (("20ms", SIZE), ("1h", 4 * SIZE), ("1h", SIZE)):
            with self.subTest(interval=interval, size=size):
                process = self.steps(f"-XX:NMTRecordInterval={interval}")
                process.do("ignored", 1, 2 * SIZE)  # an earlier peak
                process.do("free", 1)
                process.ask("baseline")
                process.do("counted", 1, size)
                process.do("touch", 1, SIZE)
                if interval != "1h":
                    await_tick(process)
                process.do("free", 1)
                diagnosis = process.json("diagnose")
                self.assertEqual(diagnosis["findings"], [])
                self.assertNotIn("Nothing grew", diagnosis["headline"])
                self.assertIn("No lasting growth", diagnosis["headline"])
                self.assertAlmostEqual(diagnosis["peak"]["bytes"], size, delta=8 * MIB)
                self.assertEqual(diagnosis["peak"]["upper_bound"], (interval, size) == ("1h", SIZE))
                self.assertEqual(blamed(diagnosis["peak"]["findings"]), ["counted"])
                self.assertIn("at counted", process.ask("diagnose"))
                process.ask("baseline")
                self.assertIn("Nothing grew", process.ask("diagnose"))

    def test_a_leak_shows_though_other_code_freed_as_much(self):
        process = self.steps()
        take(process, "ignored", 1)
        process.ask("baseline")
        process.do("free", 1)
        take(process, "counted", 2)
        diagnosis = process.json("diagnose")
        self.assertAlmostEqual(diagnosis["rss_after_bytes"], diagnosis["rss_before_bytes"], delta=8 * MIB)
        self.assertEqual(blamed(diagnosis["findings"]), ["counted"])
        self.assertAlmostEqual(diagnosis["findings"][0]["bytes"], SIZE, delta=MIB)
        self.assertIn("Other code freed", diagnosis["notes"][0])

    def test_a_kill_leaves_time_that_was_not_recorded(self):
        file = self.scratch() / "app.nmtx"
        process = self.steps(f"-XX:NMTRecordFile={file}", "-XX:NMTRecordInterval=50ms")
        time_ms = await_tick(process)
        wait_until(lambda: report(file, "summary")["time_ms"] >= time_ms, "the record")
        process.kill()
        diagnosis = report(file, "diagnose")
        self.assertTrue(diagnosis["recording_breaks_off"])
        self.assertNotIn("Nothing grew", diagnosis["headline"])
        self.assertRegex(diagnosis["notes"][0], r"The time after \d{4}-.* was not recorded.* up to \d.* apart")

    def test_a_surge_is_recorded_before_the_next_tick(self):
        file = self.scratch() / "app.nmtx"
        process = self.steps(f"-XX:NMTRecordFile={file}", "-XX:NMTRecordInterval=1h")
        take(process, "counted", 1, 3 * SIZE)
        wait_until(lambda: report(file, "timeline")["moments"][-1]["rss_bytes"] > 2.5 * SIZE, "the record")
        process.kill()
        finding = report(file, "diagnose")["findings"][0]
        self.assertEqual(finding["application_frame"], "counted")
        self.assertAlmostEqual(finding["bytes"], 3 * SIZE, delta=0.6 * SIZE)

    def test_a_span_in_the_past_makes_no_forecast(self):
        root = self.scratch()
        fixture_cgroup(root, limit=1000 * MIB, anon=100 * MIB)
        process = self.steps("-XX:NMTRecordInterval=20ms", env={"NMTX_SYSTEM_ROOT": str(root)})
        take(process, "counted", 1)
        for _ in range(4):
            await_tick(process)
        fixture_cgroup(root, limit=1000 * MIB, anon=1000 * MIB)
        end = await_tick(process)
        await_tick(process)
        self.assertIsNotNone(process.json("diagnose")["ms_to_limit"])
        past = process.json("diagnose", f"until=@{end}ms")
        self.assertEqual((past["ms_to_limit"], past["bytes_per_hour"]), (None, None))
        self.assertNotIn("reaches its limit", " ".join(past["notes"]))

    def test_growth_is_no_reason_for_a_smaller_heap(self):
        root = self.scratch()
        fixture_cgroup(root, limit=400 * MIB, anon=40 * MIB)
        jvm = self.incident("direct", env={"NMTX_SYSTEM_ROOT": str(root)})
        jvm.proceed()
        diagnosis = jvm.json("diagnose")
        self.assertGreater(diagnosis["findings"][0]["bytes"] + 256 * MIB, 400 * MIB)
        self.assertNotIn("-Xmx", " ".join(diagnosis["notes"]))
        jvm.ask("baseline")
        notes = " ".join(jvm.json("diagnose")["notes"])
        self.assertIn("may be a leak", notes)
        self.assertNotIn("keep -Xmx", notes)
