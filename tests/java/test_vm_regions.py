"""After an attach, the regions that the VM mapped earlier are named as HotSpot's own NMT names them."""
import array
import mmap
import re

import harness
import jdk
from harness import MIB

COLLECTORS = ["Serial", "Parallel", "G1", "Shenandoah", "ConcMarkSweep"]
REGION = re.compile(r"^\[0x(\w+) - 0x(\w+)\] reserved (?:and committed )?\d+KB for (.+) from$", re.MULTILINE)


def held(ledger, kind):
    return sum(row["bytes"] for row in ledger["rows"] if row["kind"] == kind)


def resident_by_nmt(pid, categories):
    """The pages that the kernel has in memory, of the regions that HotSpot lists under these categories."""
    regions = REGION.findall(harness.run(jdk.tool("jcmd"), pid, "VM.native_memory", "detail").stdout)
    pages = 0
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as page_map:
        for start, end, category in regions:
            if category in categories:
                page_map.seek(int(start, 16) // mmap.PAGESIZE * 8)
                entries = array.array("Q", page_map.read((int(end, 16) - int(start, 16)) // mmap.PAGESIZE * 8))
                # Present, and mapped once: the shared page of zeros is not in RSS.
                pages += sum(entry >> 63 & entry >> 56 & 1 for entry in entries)
    return pages * mmap.PAGESIZE


class VmRegions(harness.TestCase):
    def test_each_collectors_tables_and_metaspace(self):
        tried = 0
        for flag in (f"Use{name}GC" for name in COLLECTORS):
            probe = harness.run(harness.JAVA, f"-XX:+{flag}", "-version", status=None)
            if probe.returncode != 0 or "Ignoring option" in probe.stderr:
                continue  # builds of the JDK differ in their collectors
            with self.subTest(flag):
                options = [f"-XX:+{flag}", "-Xms256m", "-XX:+AlwaysPreTouch", "-XX:NativeMemoryTracking=detail",
                           "-Xshare:off"]
                jvm = self.start(harness.java_command("Collected", flags=None, jvm=options, classpath=[jdk.CLASSES]))
                jvm.expect("READY")
                jvm.ask("attach")
                ledger = jvm.json("resident")
                tables = resident_by_nmt(jvm.pid, ["GC", "Unknown"])  # JDK 8 has no category for CMS's
                metadata = resident_by_nmt(jvm.pid, ["Class", "Metaspace"])
                jvm.kill()
                self.assertLess(held(ledger, "unexplained"), 0.01 * ledger["rss_bytes"])
                self.assertGreater(held(ledger, "gc"), 0)
                self.assertLessEqual(held(ledger, "gc"), tables + MIB // 4)
                # JDK 8 also touches the metaspace that no class uses yet, which nothing points at.
                self.assertGreater(held(ledger, "metaspace"), metadata / 2 if jdk.VERSION == 8 else metadata - MIB)
                self.assertLessEqual(held(ledger, "metaspace"), metadata + MIB // 4)
                tried += 1
        self.assertGreaterEqual(tried, 3)
