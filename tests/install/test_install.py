"""What `cmake --install` gives, used from outside the checkout. NMTX_PREFIX names an unpacked package instead."""
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import harness
import viewers

JDK = Path(shutil.which("javac")).resolve().parent.parent
PROGRAM = """
#include <nmtx/nmtx.h>
#include <nmtx/os.h>
#include <cstdio>
const nmtx::Category kTables("Tables");
int main() {
#ifdef START
  nmtx::start();
#endif
  nmtx::os::malloc(123456, kTables);
  std::puts(nmtx::execute("summary scale=B").text.c_str());
}
"""
COUNTED = r"Tables \(reserved=123456,"


class InstallTest(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="nmtx-test-")))
        # `nmtx run` makes a link to a path with a blank.
        cls.enterClassContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder / "cache")))
        cls.prefix = folder / "moved to Zoë's"
        if unpacked := os.environ.get("NMTX_PREFIX"):
            shutil.copytree(unpacked, cls.prefix)
        else:
            harness.run("cmake", "--install", harness.BUILD, "--prefix", folder / "first")
            (folder / "first").rename(cls.prefix)
        cls.nmtx = cls.prefix / "bin/nmtx"

    def build(self, project, *options):
        harness.run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", *options, env={"JAVA_HOME": str(JDK)})
        harness.run("cmake", "--build", project / "build")
        return project / "build"

    def build_and_run_the_example(self, option):
        project = shutil.copytree(harness.ROOT / "examples/jni-library", self.scratch() / "example")
        build = self.build(project, option)
        printed = harness.run(JDK / "bin/java", "-cp", self.prefix / "lib/nmtx.jar", f"-Djava.library.path={build}",
                              project / "Images.java").stdout
        self.assertEqual(printed, "With the image: 2000000 bytes\nWithout it: 0 bytes\n")
        self.assertNotRegex(harness.run("readelf", "-d", build / "libimages.so").stdout, "NEEDED.*nmtx")
        return build

    def test_the_example_with_find_package(self):
        self.build_and_run_the_example(f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_the_example_with_fetch_content_needs_no_other_library(self):
        origin = shutil.copytree(harness.ROOT, self.scratch() / "origin",
                                 ignore=lambda folder, names: [name for name in names if Path(folder) == harness.ROOT
                                                               and name.startswith(("build", "."))])
        for words in (["init", "-b", "main"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            harness.run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *words, cwd=origin)
        build = self.build_and_run_the_example(f"-DNMTX_GIT={origin.as_uri()}")
        self.assertNotRegex((build / "CMakeCache.txt").read_text(), "Boost|ICU|GTest|nlohmann|PKG_CONFIG|NMTX_(FMT|NPM)")

    def test_a_program_that_links_the_tracker(self):
        project = self.scratch()
        (project / "main.cpp").write_text("#define START" + PROGRAM)
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nset(CMAKE_CXX_STANDARD 11)\nfind_package(nmtx REQUIRED)\n"
            "add_executable(app main.cpp)\ntarget_link_libraries(app nmtx::tracker)\n")
        self.assertRegex(harness.run(self.build(project, f"-DCMAKE_PREFIX_PATH={self.prefix}") / "app").stdout, COUNTED)

    def test_a_program_built_with_pkg_config_runs_with_and_without_the_tracker(self):
        folder = self.scratch()
        (folder / "main.cpp").write_text(PROGRAM)
        (folder / "prefix").symlink_to(self.prefix)
        options = harness.run("pkg-config", "--cflags", "--libs", "nmtx", env={"PKG_CONFIG_PATH": f"{folder}/prefix/lib/pkgconfig"})
        harness.run("c++", "-std=c++17", "main.cpp", *shlex.split(options.stdout), cwd=folder)
        self.assertIn("not enabled", harness.run(folder / "a.out").stdout)
        self.assertRegex(harness.run(self.nmtx, "run", "--", folder / "a.out").stdout, COUNTED)

    def test_run_tracks_a_jvm_through_a_symlink(self):
        link = self.scratch() / "nmtx"
        link.symlink_to(self.nmtx)
        jvm = self.start([link, "run", "--", *harness.java_command("Incident", "jni-leak", flags=None)], {"LC_ALL": "C"})
        jvm.expect("READY")
        jvm.proceed()
        self.assertIn("Incident.serveRequests", harness.run(link, jvm.pid, "diagnose").stdout)
        self.assertIn(str(self.prefix / "lib/libnmtx.so"), Path(f"/proc/{jvm.pid}/maps").read_text())
        self.assertNotIn("preload", jvm.output)

    def test_the_man_page_has_every_command_option_and_flag(self):
        page = harness.run("man", "--warnings", "-l", self.prefix / "share/man/man1/nmtx.1",
                           env={"LC_ALL": "C.UTF-8", "MANWIDTH": "100"})
        self.assertEqual(page.stderr, "")
        self.assertIn("-XX:NMTSampleInterval=SIZE", page.stdout)
        for topic in ["flags", *re.findall(r"^  ([a-z.]+)  +\S", harness.nmtx("help").stdout, re.M)]:
            for term in re.findall(r"^(?:Usage: |  (?=\S))(.*?)(?: \[OPTION...\])?$", harness.nmtx("help", topic).stdout, re.M):
                self.assertIn(term, page.stdout)

    def complete_in(self, shell, setup):
        folder = self.scratch()
        (folder / "earlier.nmtx").touch()
        (folder / "setup").write_text(f"cd {folder}; PATH={shlex.quote(str(self.nmtx.parent))}:$PATH; PS1='ready> '; {setup}\n")
        terminal = viewers.Tmux(self, program=shell, env={"HOME": str(folder)})
        terminal.press(f". {folder}/setup", "Enter")
        terminal.wait_for("ready>")
        for typed, line in [("1 dia\tfail\t", "1 diagnose fail-above="),
                            ("1 VM.native_memory DU\tfo\th\t", "1 VM.native_memory dump format=html "),
                            ("ser\tli\t", "serve listen="),
                            ("run -XX:Nat\ts\t-XX:+PrintNMTS\t", "run -XX:NativeMemoryTracking=summary -XX:+PrintNMTStatistics "),
                            ("1 attach -XX:NMTSa\t", "1 attach -XX:NMTSampleInterval="),
                            ("run -- ./ear\t", "run -- ./earlier.nmtx "),
                            ("1 dump file=ear\t", "1 dump file=earlier.nmtx "),
                            ("earlier.n\tpea\t", "earlier.nmtx peak "),
                            ("help fl\t", "help flags ")]:
            terminal.press("C-u", f"nmtx {typed}%")
            terminal.wait_for(re.escape(f"ready> nmtx {line}%"))

    def test_completion_in_bash(self):
        script = self.prefix / "share/bash-completion/completions/nmtx"
        self.complete_in(["bash", "--norc"], f". {shlex.quote(str(script))}")

    def test_completion_in_zsh(self):
        functions = shlex.quote(str(self.prefix / "share/zsh/site-functions"))
        self.complete_in(["zsh", "-f"], f"bindkey -e; fpath+=({functions}); autoload compinit; compinit -u -D")

    def test_completion_offers_a_running_process(self):
        process = self.start([self.nmtx, "run", "--", harness.WORKLOADS / "inlined"])
        process.expect("READY")
        self.assertIn(str(process.pid), harness.nmtx("complete", "--", process.pid).stdout.split())
        self.assertIn("inlined", harness.nmtx("complete", "--", "inl").stdout.split())
        self.assertIn("needs --", harness.nmtx("complete", status=2).stderr)
