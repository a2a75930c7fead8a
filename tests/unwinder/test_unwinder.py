"""The tracker's own unwinder, with Boost.Stacktrace as the oracle."""
import collections
import re

from harness import TestCase, java_command, run
from hosts import library


class Unwinder(TestCase):
    def test_a_million_stacks_in_a_jvm_are_the_same_as_boosts(self):
        output = run(*java_command("Speed", "sqlite", 1, 800, flags=None),
                     env={"LD_PRELOAD": str(library("both_walks"))}).stdout
        walks = {key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", re.search("WALKS.*", output)[0])}
        frames = collections.Counter(re.findall(r"FRAME (lib[a-z0-9]+)", output))
        print(walks, dict(frames))
        self.assertEqual(walks["different"], 0)
        self.assertGreater(walks["same"], 1_000_000)
        self.assertLess(walks["cut_short"], walks["same"] / 1000)
        self.assertGreater(min(frames["libjvm"], frames["libsqlite3"]), 100)
