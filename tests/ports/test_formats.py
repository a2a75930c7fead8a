"""The decoders of PowerPC's and AIX's formats, against LLVM's and against damaged input."""
import collections
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import xcoff
from harness import BUILD, ROOT, TestCase, run

SOURCES = [ROOT / "platform/binary/xcoff/formats/xcoff.cpp", ROOT / "platform/os/aix/formats/procfs.cpp",
           ROOT / "platform/cpu/powerpc/traceback.cpp", ROOT / "src/analysis/grouping.cpp",
           xcoff.SUBJECTS / "signatures.cpp"]
OPTIONS = ["-maltivec", "-mcpu=pwr8", "-mabi=vec-extabi", "-fstack-protector-strong"]
LANGUAGES = {"C": 0, "CPlusPlus": 9, "Assembly": 12}
# llvm-objdump describes these in words, so their bytes are compared, which it prints too.
SHOWN_IN_WORDS = {"ParmsType", "VectorParmsInfoString", "ExtensionTable"}
LINE = re.compile(r" *([0-9a-f]+): ((?:[0-9a-f]{2} )+) *\t?(.*)")


@dataclass
class Function:
    name: str
    entry: int
    instructions: list[int] = field(default_factory=list)
    table: int | None = None
    fields: dict[str, str] = field(default_factory=dict)


def read_fields(comment, raw, fields):
    if comment.startswith(("Padding", "Alignment padding")) or not comment:
        return
    if comment == "EH info displacement":
        fields["EHInfo"] = str(raw)
    elif (name := comment.split(" = ")[0]) in SHOWN_IN_WORDS:
        fields[name] = str(raw)
    else:
        for item in comment.split(", "):
            name, value = (item[1:], int(item[0] == "+")) if item[0] in "+-" else item.split(" = ")
            fields[name] = str(LANGUAGES[value] if name == "Language" else value)


def functions_by_llvm(path):
    functions, previous = [], ""
    for line in run("llvm-objdump-19", "-d", "--traceback-table", path).stdout.splitlines():
        if label := re.fullmatch(r"([0-9a-f]+) <\.?(.*)>:", line):
            functions.append(Function(label[2], int(label[1], 16)))
        elif parts := LINE.fullmatch(line):
            address, raw, comment = int(parts[1], 16), int(parts[2].replace(" ", ""), 16), parts[3]
            if comment == "# Traceback table start":
                functions[-1].table = address
            elif functions[-1].table is None:
                functions[-1].instructions.append(address)
            elif previous == "# EH info displacement" and not comment:
                functions[-1].fields["EHInfo"] = str(int(functions[-1].fields["EHInfo"]) << 32 | raw)
            elif comment.startswith("# "):
                read_fields(comment[2:], raw, functions[-1].fields)
            previous = comment
        elif re.match(r" +\t  ", line):
            read_fields(line.strip(), None, functions[-1].fields)
    return [function for function in functions if function.table is not None]


class FormatsTest(TestCase):
    def compare_with_llvm(self, path, bits):
        text = self.scratch() / "text"
        header = run("llvm-readobj-19", "--sections", path).stdout.split("Name: .text")[1]
        start, size, offset = (int(re.search(rf"{name}: (\w+)", header)[1], 16)
                               for name in ("VirtualAddress", "Size", "RawDataOffset"))
        text.write_bytes(path.read_bytes()[offset:offset + size])

        functions = functions_by_llvm(path)
        questions = "".join(f"table {each.table - start}\n" + "".join(f"pc {pc - start}\n" for pc in each.instructions)
                            for each in functions)
        answers = iter(subprocess.run([BUILD / "tests/dump_tables", text, str(bits // 8)], input=questions, text=True,
                                      capture_output=True, check=True).stdout.splitlines())
        for each in functions:
            where = f"{each.name} in {path.name}"
            self.assertEqual(dict(item.split("=") for item in next(answers).split()), each.fields, where)
            name = each.name if "FunctionName" in each.fields else ""
            for pc in each.instructions:
                self.assertEqual(next(answers), f"{name} {each.entry - start} {pc - each.entry}", where)
        return functions

    def test_every_table_of_clangs_agrees_with_llvm(self):
        folder = self.scratch()
        builds = [(source, bits, level) for source in SOURCES for bits in (32, 64) for level in ("-O0", "-O2", "-Os")]
        with ThreadPoolExecutor(2) as pool:
            paths = list(pool.map(lambda build: xcoff.compile_for_aix(
                build[0], folder / f"{build[0].stem}-{build[1]}{build[2]}.o", build[2], *OPTIONS, bits=build[1]), builds))
        functions = []
        for path, (_, bits, _) in zip(paths, builds):
            found = self.compare_with_llvm(path, bits)
            self.assertTrue(found, path.name)
            functions += found

        names = {each.name for each in functions}
        self.assertGreaterEqual(len(names), 500)
        seen = collections.Counter(name for each in functions for name in each.fields)
        for optional in ("ParmsType", "AllocaRegister", "VectorParmsInfoString", "ExtensionTable", "EHInfo"):
            self.assertGreater(seen[optional], 0, optional)
        print(f"\n{len(functions)} tables of {len(names)} functions, {sum(seen.values())} fields, "
              f"{sum(len(each.instructions) for each in functions)} instructions")

    def test_every_table_of_gccs_on_aix_agrees_with_llvm(self):
        for bits in (32, 64):
            program = xcoff.MADE_ON_AIX / f"gcc-ppc{bits}-aix-dwarf2-exec"
            self.assertIn("main", [each.name for each in self.compare_with_llvm(program, bits)])

    def test_a_million_damaged_inputs_under_asan(self):
        module = xcoff.make_library(self.scratch() / "library.so")
        report = run(BUILD / "tests/fuzz_formats", 1_000_000, module, xcoff.AIX_ARCHIVE).stdout
        rows = [line.split() for line in report.splitlines()]
        self.assertEqual(sum(int(cases) for _, cases, _ in rows), 1_000_000)
        for name, cases, accepted in rows:
            self.assertTrue(int(cases) // 20 < int(accepted) < int(cases), f"{name}: {accepted} of {cases} accepted")
        print("\n" + report)
