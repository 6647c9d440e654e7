"""The precompiled kernels and the disk cache. The application checks every result itself."""

import os
import random
import resource
import signal
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support import (
    APPLICATION,
    COMMAND,
    IS_PRECOMPILED,
    IS_SANITIZED,
    MIXED_KERNELS,
    PLUGIN,
    Case,
    Report,
    resealed,
)

FAULTY_DISK = os.environ["FAULTY_DISK"]

Damage = Callable[[Path], object]


def another_build() -> bytes:
    """The plugin, with one bit of the hash of its contents changed."""
    plugin = bytearray(PLUGIN.read_bytes())
    note = b"\x14\0\0\0\x03\0\0\0GNU\0"
    plugin[plugin.index(note) + len(note)] ^= 1
    return bytes(plugin)


@unittest.skipUnless(IS_PRECOMPILED, "this build has no precompiled kernels")
class Precompiled(Case):
    def test_common_products_need_no_compiler_and_no_cache(self) -> None:
        report = self.application("common", LD_LIBRARY_PATH=self.copy_library())
        self.assert_sources(report, precompiled=4)
        self.assertFalse(self.cache.exists())

    def test_so_do_views_and_large_matrices(self) -> None:
        self.application("layouts", LD_LIBRARY_PATH=self.copy_library())

    def test_they_give_the_bits_of_a_fresh_compilation_on_each_cpu(self) -> None:
        for cpu in ("host", "portable"):
            stored = self.application("common", SPARDIAL_CPU=cpu)
            self.assert_sources(stored, precompiled=4)
            fresh = self.application("common", SPARDIAL_CPU=cpu, SPARDIAL_DUMP="dump")
            self.assert_sources(fresh, compiled=4)
            self.assertEqual(stored.bits(), fresh.bits())

    def test_they_yield_to_the_general_path_and_to_a_rebuilt_compiler(self) -> None:
        self.assert_sources(self.application("common", SPARDIAL_SCHEDULES="off"), compiled=4)
        rebuilt = self.copy_library(another_build())
        self.assert_sources(self.application("common", LD_LIBRARY_PATH=rebuilt), compiled=4)

    def test_the_runtime_alone_reads_the_cache_of_its_build(self) -> None:
        self.application("spmm")
        self.assert_sources(self.application("spmm", LD_LIBRARY_PATH=self.copy_library()), disk=1)


class Keys(Case):
    def test_a_hit_gives_the_same_bits_without_llvm(self) -> None:
        first = self.application("mixed")
        self.assert_sources(first, compiled=MIXED_KERNELS)
        for variables in ({}, {"SPARDIAL_JIT": "off"}):
            again = self.application("mixed", **variables)
            self.assert_sources(again, disk=MIXED_KERNELS)
            self.assertEqual(again.bits(), first.bits())

    def test_another_path_or_build_misses(self) -> None:
        ways: list[dict[str, Any]] = [
            {},
            {"SPARDIAL_SCHEDULES": "off"},
            {"LD_LIBRARY_PATH": self.copy_library(another_build())},
        ]
        for variables in ways:
            self.assert_sources(self.application("spmm", **variables), compiled=1)
        for variables in ways:
            self.assert_sources(self.application("spmm", **variables), disk=1)

    def test_an_entry_for_anything_else_is_not_used_under_the_right_name(self) -> None:
        self.application("spmm")
        (entry,) = self.entries()
        right = entry.read_text()
        for old, new in [
            ("\ncompiler ", "\ncompiler 0"),
            ("\nconvention ", "\nconvention 9"),
            ("\ncode ", "\ncode other-"),
            ("schedules=on", "schedules=off"),
            (" 5]", " 6]"),
        ]:
            with self.subTest(new):
                self.assertIn(old, right)
                entry.write_text(resealed(right.replace(old, new)))
                self.assert_fails([APPLICATION, "spmm"], "no kernel exists", SPARDIAL_JIT="off")
        entry.write_text(resealed(right))
        self.assert_sources(self.application("spmm"), disk=1)


class Faults(Case):
    def test_sixteen_processes_race_on_an_empty_cache(self) -> None:
        racers = [self.start(APPLICATION, "mixed") for _ in range(16)]
        results = [Report(self.finish(racer)).bits() for racer in racers]
        after = self.application("mixed")
        self.assert_sources(after, disk=MIXED_KERNELS)
        self.assertEqual(results, [after.bits()] * 16)
        self.assertEqual(list(self.cache.glob("*.partial")), [])

    def test_processes_evict_and_clear_under_each_other(self) -> None:
        racers = [self.start(APPLICATION, "mixed", SPARDIAL_CACHE_SIZE="32K") for _ in range(4)]
        while any(racer.poll() is None for racer in racers):
            self.command("cache", "clear")
            time.sleep(0.05)
        results = [Report(self.finish(racer)).bits() for racer in racers]
        self.assertEqual(results, [results[0]] * 4)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer must be loaded first")
    def test_a_writer_killed_midway_leaves_no_entry(self) -> None:
        writer = self.start(APPLICATION, "spmm", LD_PRELOAD=FAULTY_DISK, DISK_FAULT="kill")
        self.finish(writer, -signal.SIGKILL)
        (remains,) = self.cache.glob("*.partial")
        self.assertGreater(remains.stat().st_size, 0)
        self.assertEqual(self.entries(), [])
        self.assert_sources(self.application("spmm"), compiled=1)
        self.assert_sources(self.application("spmm"), disk=1)
        self.command("cache", "clear")
        self.assertFalse(remains.exists())

    @unittest.skipIf(IS_SANITIZED, "a sanitizer must be loaded first")
    def test_a_full_disk_costs_only_the_entry(self) -> None:
        report = self.application("spmm", LD_PRELOAD=FAULTY_DISK, DISK_FAULT="full")
        self.assert_sources(report, compiled=1)
        self.assertEqual([file.name for file in self.cache.iterdir()], ["spardial.tally"])

    def test_a_limit_on_file_sizes_does_not_end_the_host(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.assert_sources(self.application("spmm", preexec_fn=limit), compiled=1)
        self.assertEqual(self.entries(), [])

    def test_damaged_entries_are_replaced(self) -> None:
        expected = self.application("mixed").bits()
        noise = random.Random(1)

        def change_a_digit(entry: Path) -> None:
            text = entry.read_bytes()
            at = text.rindex(b"}") - 40
            entry.write_bytes(text[:at] + (b"1" if text[at] == ord("0") else b"0") + text[at + 1 :])

        def replace_with(make: Damage) -> Damage:
            def damage(entry: Path) -> None:
                entry.unlink()
                make(entry)

            return damage

        damages: list[Damage] = [
            change_a_digit,
            lambda entry: os.truncate(entry, 0),
            lambda entry: os.truncate(entry, entry.stat().st_size // 2),
            lambda entry: os.truncate(entry, entry.stat().st_size - 3),
            lambda entry: entry.write_bytes(noise.randbytes(5000)),
            lambda entry: entry.write_bytes(bytes(entry.stat().st_size)),
            replace_with(os.mkfifo),
            replace_with(lambda entry: entry.symlink_to("nowhere")),
        ]
        for first in range(0, len(damages), MIXED_KERNELS):
            for entry, damage in zip(self.entries(), damages[first:], strict=False):
                damage(entry)
            report = self.application("mixed")
            self.assert_sources(report, compiled=MIXED_KERNELS)
            self.assertEqual(report.bits(), expected)
            self.assert_sources(self.application("mixed"), disk=MIXED_KERNELS)

    def test_a_read_only_cache_is_read_and_one_that_cannot_be_made_is_done_without(self) -> None:
        self.application("spmm")
        self.cache.chmod(0o500)
        self.addCleanup(self.cache.chmod, 0o700)
        self.assert_sources(self.application("mixed"), compiled=MIXED_KERNELS - 1, disk=1)
        below_a_file = self.entries()[0] / "cache"
        self.assert_sources(self.application("spmm", SPARDIAL_CACHE_DIR=below_a_file), compiled=1)


class Privacy(Case):
    def test_the_default_folder_is_private_whatever_the_umask(self) -> None:
        home: dict[str, Any] = {
            "SPARDIAL_CACHE_DIR": None,
            "XDG_CACHE_HOME": None,
            "HOME": self.folder,
        }
        self.application("spmm", preexec_fn=lambda: os.umask(0), **home)
        self.cache = self.folder / ".cache" / "spardial"
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o700)
        self.assertEqual([entry.stat().st_mode & 0o777 for entry in self.entries()], [0o600])
        xdg = home | {"XDG_CACHE_HOME": self.cache.parent, "HOME": self.folder / "other"}
        self.assert_sources(self.application("spmm", **xdg), disk=1)
        self.assert_sources(self.application("spmm", **home | {"HOME": None}), compiled=1)

    def test_what_others_can_write_is_not_trusted(self) -> None:
        self.application("spmm")
        (entry,) = self.entries()
        for path, bits in [(self.cache, 0o002), (self.cache, 0o020), (entry, 0o002)]:
            mode = path.stat().st_mode
            path.chmod(mode | bits)
            self.assert_fails([APPLICATION, "spmm"], "no kernel exists", SPARDIAL_JIT="off")
            path.chmod(mode)
        self.cache.chmod(0o1777)
        self.assert_sources(self.application("mixed", SPARDIAL_LOG="log"), compiled=MIXED_KERNELS)
        self.assertEqual(self.entries(), [entry])
        self.assertIn("others can write", (self.folder / "log").read_text())
        self.assertIn("not used: others can write", self.command("cache", "info"))
        self.assert_fails([COMMAND, "cache", "clear"], "others can write")

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_what_belongs_to_another_user_is_not_trusted(self) -> None:
        self.application("spmm")
        for path in (self.cache, self.entries()[0]):
            os.chown(path, 12345, -1)
            self.assert_fails([APPLICATION, "spmm"], "no kernel exists", SPARDIAL_JIT="off")
            os.chown(path, 0, -1)


class Size(Case):
    def test_the_longest_unused_entries_make_room(self) -> None:
        self.application("spmm")
        (used,) = self.entries()
        stale = [self.cache / f"{number:016x}.kernel" for number in range(20)]
        for age, entry in enumerate([used, *stale]):
            if entry != used:
                entry.write_bytes(bytes(8192))
            os.utime(entry, (age, age))
        theirs = self.cache / "notes.kernel"
        theirs.write_bytes(bytes(1 << 20))
        os.utime(theirs, (0, 0))
        (self.cache / "spardial.tally").unlink()

        report = self.application("mixed", SPARDIAL_CACHE_SIZE="160K")
        self.assert_sources(report, compiled=MIXED_KERNELS - 1, disk=1)
        kept = [entry.exists() for entry in stale]
        self.assertEqual(kept, sorted(kept))
        self.assertEqual((kept[0], kept[-1], used.exists(), theirs.exists()), (0, 1, 1, 1))

    def test_the_limit_holds(self) -> None:
        self.application("widths", SPARDIAL_CACHE_SIZE="24K")
        self.assertTrue(0 < sum(entry.stat().st_size for entry in self.entries()) <= 24 * 1024)

    def test_it_can_be_switched_off(self) -> None:
        self.application("spmm", SPARDIAL_CACHE_SIZE="off")
        self.assertFalse(self.cache.exists())
        self.application("spmm")
        self.assert_sources(self.application("spmm", SPARDIAL_CACHE_SIZE="0"), compiled=1)

    def test_the_command_shows_and_clears_it(self) -> None:
        self.assertIn("kernels: 0\n", self.command("cache", "info"))
        self.assertIn("removed 0 kernels", self.command("cache", "clear"))
        self.assertFalse(self.cache.exists())
        self.application("spmm")
        (self.cache / "notes.txt").write_text("mine")
        info = self.command("cache", "info", SPARDIAL_CACHE_SIZE="2 GiB")
        for line in (f"folder:  {self.cache}\n", "in use\n", "kernels: 1\n", "of 2048.0 MiB\n"):
            self.assertIn(line, info)
        self.assertIn("removed 1 kernel,", self.command("cache", "clear"))
        self.assertEqual(self.entries(), [])
        self.assertTrue((self.cache / "notes.txt").exists())
        self.assert_fails([COMMAND, "cache"], "info or clear", status=2)
        for size in ("-1", "1.5G", "10T", "big", "99999999999G"):
            self.assert_fails([COMMAND, "cache", "info"], f'"{size}"', SPARDIAL_CACHE_SIZE=size)
