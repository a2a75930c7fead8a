"""Holds the tracker's Java frames against the VM's own stack traces, which tests/java/programs/Walks.java prints."""
import collections
import re

from harness import Process

TRACKER_FLAGS = ["-XX:NMTSampleInterval=0", "-XX:NMTStackDepth=1024"]
JVM_FLAGS = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames"]


def assert_stacks_are_the_vms(jvm: Process) -> None:
    jvm.expect("DONE")
    wanted: collections.Counter[str] = collections.Counter()
    found: collections.Counter[str] = collections.Counter()
    for size, stack in re.findall(r"(?m)^(\d+) (.*)", jvm.output):
        stack = re.sub(r"(\$\$Lambda)\$\d+", r"\1", re.sub(r"/(0x[0-9a-f]+|\d+)\.", ".", stack))
        wanted["Heap.malloc:0 " + stack] += int(size)
    for site in jvm.json("detail", "owner=libheap.so", "threshold=0")["sites"]:
        if site["bytes"]:
            labels = site["frames"][site["frames"].index("Java_Heap_malloc") + 1:]
            parts = [re.findall(r"^(.*?)(?:\(.*?(?::(\d+))?\))?$", label)[0] for label in labels]
            found[" ".join(f"{method}:{line or 0}" for method, line in parts)] += site["bytes"]
    assert len(wanted) > 300, len(wanted)
    assert found == wanted, f"the tracker has {list(found - wanted)[:1]}, and the VM {list(wanted - found)[:1]}"
