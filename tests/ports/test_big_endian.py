"""Live big-endian PowerPC processes: AIX's services on real XCOFF code, and the portable layers."""
import os
import re
import shlex
import shutil
import stat

import xcoff
from emulation import selftest_faults
from harness import ROOT, TestCase, run

LIBRARIES = "/usr/powerpc64-linux-gnu"
QEMU = ["qemu-ppc64", "-L", LIBRARIES]


class BigEndianTest(TestCase):
    def run_unit_tests(self, name, *options, env=None):
        # A death test starts argv[0] again, and the kernel cannot run a PowerPC program by itself.
        launcher = self.scratch() / name
        program = shlex.quote(str(xcoff.PORTS / f"ppc64/tests/{name}_tests"))
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(QEMU)} -0 "$0" {program} "$@"\n')
        launcher.chmod(0o700)
        output = run(launcher, "--gtest_brief=1", *options, cwd=ROOT, env=env).stdout
        passed = int(re.search(r"PASSED +\] (\d+)", output)[1])
        self.assertNotIn("SKIPPED", output)
        self.assertGreater(passed, 0)
        print(f"\n{name}: {passed} tests", end=" ")

    def test_aix_services(self):
        folder = self.scratch()
        shutil.copy(xcoff.AIX_PROGRAM, folder / "hello")
        xcoff.make_library(folder / "libshop.so")
        xcoff.make_library(folder / "libshop-no-tables.so", tables=False)
        for module in list(folder.iterdir()):
            # Exported ones first, since a TOC slot has the name of what it points to.
            symbols = "".join(run("llvm-nm-19", "-X64", "--defined-only", *only, module).stdout for only in (["-g"], []))
            (folder / f"{module.name}.symbols").write_text(symbols)
        # Two members have one name, as a 32-bit and a 64-bit one may.
        for member in ("libshop.so", "libshop-no-tables.so"):
            shutil.copy(folder / member, folder / "shr_64.o")
            run("llvm-ar-19", "--format=bigarchive", "qc", "libshop.a", "shr_64.o", cwd=folder)
        # Hooks are installed once for a process.
        for tests in ("-Tracker.*", "Tracker.*"):
            self.run_unit_tests("aix_process", f"--gtest_filter={tests}", env={"NMTX_FIXTURES": str(folder)})

    def test_portable_layers(self):
        for layer in ("platform_aix", "model", "tracker", "analysis", "formats", "commands", "service"):
            with self.subTest(layer):
                self.run_unit_tests(layer)

    def test_selftest(self):
        # The kernel's page map is little-endian. A file in its place that cannot be opened leaves mincore.
        root = self.scratch()
        for folder in ("lib", "lib64"):
            (root / folder).symlink_to(f"{LIBRARIES}/{folder}")
        (root / "proc/thread-self").mkdir(parents=True)
        os.mknod(root / "proc/thread-self/pagemap", stat.S_IFSOCK)
        self.assertEqual(selftest_faults(["qemu-ppc64", "-L", root], "ppc64", "libnmtx_without_agent.so"), [])
