"""The hooks see every way to allocate, and change nothing that the program can see."""
import shutil

from harness import MIB, WORKLOADS
from hosts import EVERY_STACK, SEALED_SYMBOLS, HostTestCase, library

CONSTRUCTED = 77  # bytes that libforms allocates in a constructor


class Forms(HostTestCase):
    def assert_counts_forms(self, host, before, but=()):
        host.send("call list_forms")
        forms = host.expect("FORMS").split()[1:]
        host.expect("OK")
        self.assertGreater(len(forms), 20)
        for form in sorted(set(forms) - set(but)):
            with self.subTest(form):
                size = host.call("keep", form)
                self.assertEqual(host.holdings("libforms"), (before[0] + 1000, before[1] + 1000 * size))
                host.call("release")
                self.assertEqual(host.holdings("libforms"), before)
        self.assertEqual(host.json("statistics")["events"]["missed_frees"], 0)

    def test_a_library_loaded_later_is_counted_from_its_constructor(self):
        for flags in ([], EVERY_STACK):
            host = self.host(flags)
            host.open("forms")
            self.assert_counts_forms(host, (1, CONSTRUCTED))

    def test_a_library_loaded_earlier_is_counted_and_may_free_older_blocks(self):
        host = self.host(None)
        host.open("forms")
        host.call("keep", "malloc")
        host.start_tracker()
        host.open("forms")
        host.call("release")
        self.assert_counts_forms(host, (0, 0))

    def test_without_rewritten_symbols_imports_are_patched_and_statistics_say_what_is_missed(self):
        host = self.host(env=SEALED_SYMBOLS)
        host.open("forms")
        self.assert_counts_forms(host, (1, CONSTRUCTED), but=["dlsym"])
        self.assertIn("calls found through dlsym are missed", host.ask("statistics"))

    def test_a_reload_at_the_same_address_is_counted(self):
        for env in ({}, SEALED_SYMBOLS):
            host = self.host(env=env)
            folder = self.scratch()
            for name in ("libone.so", "libtwo.so", "libone.so"):
                host.open(folder / shutil.copy(library("forms"), folder / name))
                size = host.call("keep", "malloc")
                self.assertEqual(host.holdings(name), (1001, 1000 * size + CONSTRUCTED))
                host.call("release")
                host.order("close")
                self.assertEqual(host.holdings(name), (0, 0))

    def test_a_library_that_was_deleted_and_unloaded_keeps_its_names(self):
        host = self.host(EVERY_STACK)
        extracted = self.scratch() / "libextracted.so"
        shutil.copy(library("forms"), extracted)
        host.open(extracted)
        extracted.unlink()
        host.call("keep", "malloc")
        for step in ("call list_forms", "close"):
            host.order(step)
            frames = host.json("detail", "owner=extracted")["sites"][0]["frames"]
            self.assert_frames(frames, ["(anonymous namespace)::", "keep", "main"])

    def test_copies_under_random_names_are_one_owner(self):
        host = self.host()
        folder = self.scratch()
        for name in ("librocksdbjni8471930275610394857.so", "librocksdbjni91827364550192837.so", "libv20240101.so.1.2",
                     "sqlite-3.45.1.0-0f8fad5b-d9cb-469f-a165-70867728950e-libsqlitejdbc.so"):
            host.open(folder / shutil.copy(library("forms"), folder / name))
        blocks = {row["name"]: row["malloc_blocks"] for row in host.json("summary")["owners"]}
        self.assertLessEqual({"librocksdbjni*.so": 2, "libv20240101.so.1.2": 1,
                              "sqlite-3.45.1.0-*-libsqlitejdbc.so": 1}.items(), blocks.items())


class Behaviour(HostTestCase):
    def test_errno_failures_and_size_0_are_as_untracked(self):
        plain = self.host(None)
        plain.open("edges")
        plain.call("show_edges")
        self.assertIn("huge new: bad_alloc", plain.output)
        for flags in ([], EVERY_STACK, ["-XX:MallocLimit=libnone:1g:oom"]):
            host = self.host(flags)
            host.open("edges")
            host.call("show_edges")
            self.assertEqual(host.output, plain.output)
            owner = host.owner("libedges")
            self.assertEqual((owner["malloc_blocks"], owner["malloc_bytes"], owner["mapped_bytes"]), (1, 100, MIB))

    def test_a_mapping_is_followed_through_munmap_and_mremap(self):
        host = self.host()
        host.open("edges")
        self.assertEqual(host.call("cut_mapping"), 0)
        self.assertEqual(host.owner("libedges")["mapped_bytes"], 13 * MIB)

    def test_dlopen_follows_the_callers_runpath(self):
        folder = self.scratch()
        (folder / "siblings").mkdir()
        shutil.copy(library("forms"), folder / "siblings/libsibling.so")
        shutil.copy(WORKLOADS / "libhazards.so", folder)
        host = self.host()
        host.open(folder / "libhazards.so")
        self.assertEqual(host.call("open_sibling", "libsibling.so"), 1)
        self.assertEqual(host.holdings("libsibling"), (1, CONSTRUCTED))
