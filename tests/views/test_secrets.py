"""Of a command line, only the program, what it runs and its memory flags get out."""
import base64
import gzip
import json
import os
import re
import zipfile
from pathlib import Path

import harness
import viewers

SECRET = "Hunter2"
AGENT = f"-agentpath:{harness.LIBRARY}"
LIBRARIES = f"-Djava.library.path={harness.WORKLOADS}"
REPORTS = ("summary", "detail", "resident", "diagnose", "timeline", "peak", "statistics")
DUMPS = ("html", "pprof", "collapsed", "trace", "massif", "nmtx")


def unpacked(content: bytes) -> bytes:
    """With what a profile or a page holds in compressed form."""
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    return content + b"".join(gzip.decompress(base64.b64decode(data)) for data in re.findall(rb"H4sI[\w+/=]{40,}", content))


class SecretsTest(harness.TestCase):
    def outputs_of(self, target: object) -> dict[str, bytes]:
        outputs = {f"{report} {form}": harness.nmtx(target, report, f"format={form}").stdout.encode()
                   for report in REPORTS for form in ("text", "json")}
        outputs["top"] = harness.nmtx(target, "top", "count=1").stdout.encode()
        file = self.scratch() / "dump"
        for form in DUMPS:
            harness.nmtx(target, "dump", f"format={form}", f"file={file}")
            outputs[form] = unpacked(file.read_bytes())
        return outputs

    def assert_nowhere(self, text: str, outputs: dict[str, bytes]) -> None:
        self.assertEqual([name for name, output in outputs.items() if text.encode() in output], [])

    def assert_shown(self, process: harness.Process, command: str, name: str) -> None:
        self.assertEqual(process.json("summary")["process"]["command"], command)
        listed = json.loads(harness.nmtx("format=json").stdout)["processes"]
        self.assertEqual([each["name"] for each in listed if each["pid"] == process.pid], [name])

    def java(self, *arguments: object, cwd: Path | None = None) -> harness.Process:
        jvm = self.start([harness.JAVA, AGENT, LIBRARIES, *arguments], cwd=cwd)
        jvm.expect("READY")
        return jvm

    def test_no_report_file_or_page_of_a_jvm_holds_them(self) -> None:
        recording = self.scratch() / "app.nmtx"
        jvm = self.java(f"{AGENT}=-XX:NMTRecordFile={recording},-XX:NMTAllocFunction=none", "-Xmx200m",
                        f"-Djavax.net.ssl.keyStorePassword={SECRET}", f"-XX:OnError=curl -u me:{SECRET}",
                        "-XX:MaxDirectMemorySize=64m", "--add-opens", f"java.base/java.lang={SECRET}", "-XX:+UseSerialGC",
                        "-cp", f"{harness.WORKLOADS}:{SECRET}", "Incident", "healthy", "--password", SECRET, "-Xss7m")
        self.assert_shown(jvm, f"{harness.JAVA} -Xmx200m -XX:MaxDirectMemorySize=64m -XX:+UseSerialGC Incident", "Incident")
        server = viewers.Server(self, jvm.pid)
        pages = {path: unpacked(server.request(path)[1]) for path in ("/", "/metrics", "/report", "/debug/pprof/heap")}
        self.assert_nowhere(SECRET, self.outputs_of(jvm.pid) | pages | {"recording": recording.read_bytes()})

    def test_argument_files_are_followed_as_the_launcher_does(self) -> None:
        folder = self.scratch()
        (folder / "flags").write_text(f'-Xmx200m # {SECRET}\r\n"-Dkey=a \\\n  {SECRET}" -Dother=\'b {SECRET}\'\n-cp')
        (folder / "whole").write_text(f'-Xss2m -cp "{harness.WORKLOADS}" Incident healthy')
        with zipfile.ZipFile(folder / "my app.jar", "w") as jar:
            jar.writestr("META-INF/MANIFEST.MF", "Main-Class: Incident\n")
            for file in harness.WORKLOADS.glob("Incident*.class"):
                jar.write(file, file.name)
        for arguments, command, name in [
                (["@flags", harness.WORKLOADS, "Incident", "healthy"], "-Xmx200m Incident", "Incident"),
                ([f"@{folder}/whole"], "-Xss2m Incident", "Incident"),
                (["@flags", SECRET, "-jar", "-Xss2m", "my app.jar", "healthy"], '-Xmx200m -Xss2m -jar "my app.jar"', "my app.jar")]:
            jvm = self.java(*arguments, SECRET, cwd=folder)
            self.assert_shown(jvm, f"{harness.JAVA} {command}", name)
            jvm.kill()

    def test_an_argument_file_that_is_a_pipe_is_left_to_the_launcher(self) -> None:
        pipe = self.scratch() / "pipe"
        os.mkfifo(pipe)
        jvm = self.start([harness.NMTX, "run", "--", harness.JAVA, "-Xmx200m", LIBRARIES, f"@{pipe}", SECRET])
        pipe.write_text(f'-cp "{harness.WORKLOADS}" Incident healthy')
        jvm.expect("READY")
        self.assert_shown(jvm, f"{harness.JAVA} -Xmx200m", Path(harness.JAVA).name)

    def test_of_a_script_or_a_native_program_only_the_program_is_shown(self) -> None:
        script = self.start([harness.NMTX, "run", "--", "bash", "-c", f"echo READY; read -r line; : {SECRET}", SECRET])
        script.expect("READY")
        self.assert_shown(script, "bash", "bash")
        titled = self.start([harness.NMTX, "run", "--", "bash", "-c", f'exec -a "worker --key={SECRET}" "$0"',
                             harness.WORKLOADS / "inlined"])
        titled.expect("READY")
        self.assert_shown(titled, "worker", "worker")

    def test_an_older_recording_gives_up_none(self) -> None:
        file = harness.ROOT / "tests/timeline/fixtures/version-1.nmtx"
        outputs = self.outputs_of(file)
        self.assertEqual(json.loads(outputs["summary json"])["process"]["command"], "java -Xmx256m Incident")
        for private in ("-Djava.library.path", "jni-leak", "NMTRecordFile=app"):
            self.assertIn(private.encode(), file.read_bytes())
            self.assert_nowhere(private, outputs)
