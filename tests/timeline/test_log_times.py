"""since= and until= take times that are pasted from logs."""
import json
from datetime import datetime, timedelta, timezone

import harness
from timelines import report

RECORDING = harness.ROOT / "tests/timeline/fixtures/version-1.nmtx"


class LogTimes(harness.TestCase):
    def test_each_form_names_its_moment_to_the_millisecond(self) -> None:
        started_ms = report(RECORDING, "summary")["process"]["started_unix_ms"]
        times = [moment["time_ms"] for moment in report(RECORDING, "timeline")["moments"]]
        chosen = times[len(times) // 2]
        instant = datetime.fromtimestamp(0, timezone.utc) + timedelta(milliseconds=started_ms + chosen)

        def written(hours: float) -> str:
            return instant.astimezone(timezone(timedelta(hours=hours))).isoformat(timespec="milliseconds")

        local = written(2)[:-6].replace(".", ",")
        for text in (written(0)[:-6] + "Z", written(1), written(-3.5).replace("T", " "), f"[{written(1)[:-3]}00]",
                     written(0)[:-6].replace(".", ",").lower() + "z", f"[{local}]", local.replace("T", " ")):
            # With and without the quotes that keep a blank from the shell.
            for words in {(f"until={text}",), tuple(f"until={text}".split())}:
                answer = harness.nmtx(RECORDING, "timeline", *words, "format=json", env={"TZ": "EET-2"})
                self.assertEqual(json.loads(answer.stdout)["moments"][-1]["time_ms"], chosen, words)
                self.assertEqual("local time" in answer.stderr, local[11:] in text, words)
        self.assertEqual(report(RECORDING, "diagnose", f"since={written(1)}"), report(RECORDING, "diagnose", f"since=@{chosen}ms"))
