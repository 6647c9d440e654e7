"""Recordings, lists, `spardial compile`, and running without the compiler."""

import os
import platform
import re
import subprocess
import unittest

from support import APPLICATION, COMMAND, HERE, MIXED_KERNELS, Case, checksum, resealed

on_x86 = unittest.skipUnless(platform.machine() == "x86_64", "it names x86-64's levels")


class BundleCase(Case):
    def production(self, bundle):
        """A machine with the runtime, and neither the compiler nor a cache."""
        return {
            "LD_LIBRARY_PATH": self.copy_library(),
            "SPARDIAL_CACHE_SIZE": "off",
            "SPARDIAL_JIT": "off",
            "SPARDIAL_BUNDLE": bundle,
        }

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return self.folder / name

    def read(self, name):
        return (self.folder / name).read_text()

    def spmm_bundle(self, *options, name="spmm.bundle", **variables):
        self.write("list", "ij,jk->ik --width 5\n")
        self.command("compile", "list", "-o", name, *options, **variables)
        return self.folder / name


class AheadOfTime(BundleCase):
    def test_a_recorded_run_repeats_without_the_compiler_and_gives_the_same_bits(self):
        fresh = self.application("mixed", SPARDIAL_RECORD="run.kernels")
        self.command("compile", "run.kernels", "-o", "run.bundle", SPARDIAL_CACHE_SIZE="off")
        report = self.application("mixed", **self.production("run.bundle"))
        self.assert_sources(report, precompiled=MIXED_KERNELS)
        self.assertEqual(report.bits(), fresh.bits())
        report = self.application("./run.bundle", "mixed", **self.production(None))
        self.assert_sources(report, precompiled=MIXED_KERNELS)

    def test_runs_share_a_recording_and_list_each_kernel_once(self):
        self.application("mixed")
        runs = [self.start(APPLICATION, "mixed", SPARDIAL_RECORD="list") for _ in range(6)]
        for run in runs:
            self.finish(run)
        self.assertEqual(self.read("list").count("spardial-kernel 1 "), MIXED_KERNELS)
        self.assert_fails([APPLICATION, "spmm"], "IoError", "no/list", SPARDIAL_RECORD="no/list")

    def test_a_missing_kernel_says_how_to_add_it_and_that_works(self):
        advice = ["CompileError", "SPARDIAL_RECORD", "spardial compile", "SPARDIAL_BUNDLE"]
        self.assert_fails([APPLICATION, "spmm"], "SPARDIAL_JIT is off", *advice, SPARDIAL_JIT="off")
        variables = self.production(None) | {"SPARDIAL_JIT": None, "SPARDIAL_RECORD": "list"}
        self.assert_fails([APPLICATION, "spmm"], "cannot be opened", *advice, **variables)
        self.command("compile", "list", "-o", "bundle", "--cpu", "host")
        self.assert_sources(self.application("spmm", **self.production("bundle")), precompiled=1)

    def test_lists_recordings_and_bundles_join(self):
        first = self.spmm_bundle("--cpu", "host")
        self.write("more", '\ufeff# Mine\r\n\r\n "ij,j->i"\t--formats=coo,dense  # SpMV\r\n')
        self.assertIn("1 kernel for", self.command("compile", "more", "-o", "b", "--cpu", "host"))
        both = self.production(f"{first}:b")
        self.assert_fails([APPLICATION, "mixed"], "no kernel exists for t0(i) = ", "sin", **both)
        self.application("mixed", SPARDIAL_RECORD="more")
        output = self.command("compile", first, "more", "-o", first, "--cpu", "host")
        self.assertIn(f"{MIXED_KERNELS} kernels for", output)
        self.application("mixed", **self.production(first))

    def test_the_same_kernels_give_the_same_file(self):
        first = self.spmm_bundle(name="first", SPARDIAL_CACHE_SIZE="off")
        self.command("compile", first, "-o", "second")
        self.assertEqual(self.read("first"), self.read("second"))

    @on_x86
    def test_code_is_used_only_where_it_fits(self):
        bundle = self.spmm_bundle("--cpu", "avx512,portable")
        text = bundle.read_text()
        machines = re.findall(r"^code x86-64/(\S+)", text, re.MULTILINE)
        self.assertEqual(machines, ["portable", "avx512-no-gather", "avx512"])
        # Whatever the host, one of them runs.
        self.application("spmm", **self.production(bundle))

        advice = ["spmm.bundle lists it", "spardial compile BUNDLE -o BUNDLE"]
        general = self.production(bundle) | {"SPARDIAL_SCHEDULES": "off"}
        self.assert_fails([APPLICATION, "spmm"], *advice, **general)
        for old, new in [("x86-64/", "nvptx/"), ("\nconvention ", "\nconvention 9")]:
            bundle.write_text(resealed(text.replace(old, new)))
            self.assert_fails([APPLICATION, "spmm"], *advice, **self.production(bundle))
        variables = {"SPARDIAL_BUNDLE": bundle, "SPARDIAL_CACHE_SIZE": "off"}
        self.assert_sources(self.application("spmm", **variables), compiled=1)
        self.command("compile", bundle, "-o", bundle, "--cpu", "avx2")
        chosen = self.production(bundle) | {"SPARDIAL_CPU": "portable"}
        self.assert_fails([APPLICATION, "spmm"], "--cpu portable", **chosen)


class BadInput(BundleCase):
    def test_a_damaged_bundle_is_refused_by_the_library_and_the_command(self):
        text = self.spmm_bundle("--cpu", "host").read_text()
        for damaged, cause in [
            (text[: len(text) // 2], "cut short"),
            (text.replace(" 5]", " 6]"), "checksum is wrong"),
            (text + text, "goes on after its checksum"),
            (text.replace("bundle 1", "bundle 2"), 'bad:1: its format has version "2"'),
            (resealed(text.replace("program {", "program {new=1 ")), "field new is unknown"),
            (resealed(text.replace("f64", "f128")), '"f128"'),
            (resealed(text.replace("program {", "program {{")), "expected a word"),
            (resealed(text.replace("program {", "program " + "[" * 9999)), "nesting"),
        ]:
            with self.subTest(cause):
                bad = self.write("bad", damaged)
                self.assert_fails([APPLICATION, bad], "ParseError: load_bundle", cause)
                self.assert_fails([COMMAND, "compile", bad, "-o", "out"], cause)
        outside = self.write("bad", resealed(text.replace("bytes=", "count_offset=999999 bytes=")))
        self.assert_fails([APPLICATION, outside, "spmm"], "ParseError", "outside its code")
        self.assert_fails([APPLICATION, "./list"], "ParseError", "not a bundle")
        self.assert_fails([APPLICATION, "common"], "IoError", "absent", SPARDIAL_BUNDLE="absent")
        self.application(self.write("windows", text.replace("\n", "\r\n")), "spmm")

    def test_a_bad_list_names_its_line_and_leaves_the_bundle_alone(self):
        before = self.spmm_bundle("--cpu", "host").read_text()
        self.application("spmm", SPARDIAL_RECORD="recording")
        recorded = self.read("recording").splitlines()[-1]
        for line, cause in [
            ("ij,j->i --formats crs,dense", '"crs" is unknown'),
            ("ij,j->i --typo f32", "--typo"),
            ("ij,j->k", "'k'"),
            ("\u201cij,j->i\u201d", "straight quotes"),
            (recorded[:-9], "checksum is wrong"),
            (recorded.replace("kernel 1", "kernel 2"), 'version "2"'),
        ]:
            with self.subTest(cause):
                self.write("bad", f"ij,j->i\n\n{line}\n")
                self.assert_fails([COMMAND, "compile", "bad", "-o", "spmm.bundle"], "bad:3:", cause)
        compile_list = [COMMAND, "compile", "list", "-o"]
        self.assert_fails([*compile_list, "spmm.bundle", "--target", "nvptx"], '"nvptx" is not in')
        self.assert_fails([*compile_list, "spmm.bundle", "--cpu", "sse"], "sse", status=2)
        self.assert_fails([*compile_list, "./list"], "would replace it")
        self.assert_fails([*compile_list, "no/bundle"], "no/bundle")
        self.assert_fails([COMMAND, "compile", "absent", "-o", "spmm.bundle"], "absent")
        self.assert_fails([COMMAND, "compile", self.write("none", ""), "-o", "b"], "no kernel")
        self.assert_fails([APPLICATION, "spmm"], "is a bundle", SPARDIAL_RECORD="spmm.bundle")
        self.assertEqual(self.read("spmm.bundle"), before)

    def test_a_fault_in_the_compiler_leaves_a_reproducer(self):
        # The planner makes no such program: it takes the greater of two complex numbers.
        self.application("spmm", SPARDIAL_RECORD="recording")
        program = self.read("recording").splitlines()[-1].split(" ", 3)[3]
        program = program.replace("f64", "c128").replace("multiply", "max")
        self.write("faulty", f"spardial-kernel 1 {checksum(program)} {program}\n")

        for variables in ({}, {"SPARDIAL_CACHE_SIZE": "off", "TMPDIR": self.folder}):
            arguments = [COMMAND, "compile", "faulty", "-o", "out"]
            message = self.assert_fails(arguments, "mlir-opt --run-reproducer", **variables)
            reproducer = message.split()[-1]
            self.assertTrue(reproducer.startswith(str(self.folder)))
            replay = subprocess.run(
                [os.environ["MLIR_OPT"], "--run-reproducer", reproducer],
                capture_output=True,
                text=True,
            )
            fault = re.search(r"error: (.*)", replay.stderr)
            self.assertIsNotNone(fault, replay.stderr)
            self.assertIn(fault[1], message)


class StoredFiles(BundleCase):
    """Files that users may have kept. Add to them with each version, and never make them anew."""

    @on_x86
    def test_their_code_runs_or_is_refused_for_its_calling_convention(self):
        current = re.search(r"^convention .*", self.spmm_bundle().read_text(), re.MULTILINE)[0]
        bundles = list(HERE.glob("fixtures/*.bundle"))
        self.assertTrue(bundles)
        for bundle in bundles:
            if current in bundle.read_text().splitlines():
                report = self.application("mixed", **self.production(bundle))
                self.assert_sources(report, precompiled=MIXED_KERNELS)
            else:
                self.assert_fails([APPLICATION, "mixed"], "lists it", **self.production(bundle))

    def test_they_rebuild_into_the_kernels_that_their_application_needs(self):
        files = list(HERE.glob("fixtures/*"))
        self.assertTrue(files)
        for file in files:
            self.command("compile", file, "-o", "rebuilt", "--cpu", "host")
            report = self.application("mixed", **self.production("rebuilt"))
            self.assert_sources(report, precompiled=MIXED_KERNELS)
