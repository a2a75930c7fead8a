"""Cost follows the accounts and stacks that are in use, not how many there have been."""
import shutil

from harness import named, wait_until
from hosts import EVERY_STACK, HostTestCase, library


def entries(host, table):
    return named(host.json("statistics")["tables"], table)["entries"]


class Reclaim(HostTestCase):
    def test_a_library_that_comes_after_600_others_is_on_the_fast_path(self):
        host = self.host(["-XX:NativeMemoryTracking=summary"])
        folder = self.scratch()
        for number in range(600):
            host.open(shutil.copy(library("stacks"), folder / f"libcopy{number}.so"))
            host.call("free_distinct_stacks", 1)
            host.order("close")
        host.open("stacks")
        before = entries(host, "sampled and large blocks")
        host.call("keep_distinct_stacks", 100_000)
        self.assertEqual(host.holdings("libstacks"), (100_000, 10_000_000))
        self.assertLess(entries(host, "sampled and large blocks") - before, 1000)
        self.assertEqual(host.json("statistics")["degraded"], [])

    def test_after_more_dead_stacks_than_the_table_holds_a_leak_has_its_stack(self):
        count = 600_000
        host = self.host(EVERY_STACK)
        host.open("stacks")
        host.call("free_distinct_stacks", count)
        wait_until(lambda: entries(host, "sites") < 5000, "the dead sites to be reclaimed")
        host.call("keep_distinct_stacks", 1)
        report = host.json("detail", "owner=libstacks", "threshold=0")
        leak, = (site for site in report["sites"] if site["bytes"] > 0)
        self.assertIn("keep_distinct_stacks", str(leak["frames"]))
        self.assertEqual(report["total"]["allocated_blocks"], count + 1)
        self.assertLess(host.json("statistics")["own_bytes"], 32 << 20)
