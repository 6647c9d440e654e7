"""The library in a host that exits, lives long, has another LLVM, or is being watched."""

import os
import shutil
import sys
import unittest
from pathlib import Path

from support import APPLICATION, HERE, IS_SANITIZED, PATIENCE, Case, Report, Word

LLVM_OPENMP = Path(os.environ["LLVM_OPENMP"])


class Lifetime(Case):
    def test_static_destructors_get_new_kernels(self) -> None:
        report = self.application("static-destructors")
        self.assertEqual(report.bits(), {"at_exit_3": "3", "at_exit_1": "4"})

    def test_so_they_do_when_another_thread_exits(self) -> None:
        self.assertEqual(self.application("exit-from-a-thread"), {"at_exit_1": "2"})

    def test_the_host_can_exit_while_a_thread_compiles(self) -> None:
        self.assertGreaterEqual(self.application("exit-while-compiling").sources()["compiled"], 1)

    def test_a_second_thread_can_exit_at_any_moment_of_a_compilation(self) -> None:
        for pause in range(0, 130_000, 5000):
            host = self.start(
                APPLICATION,
                "exit-on-a-second-thread",
                PAUSE_MICROSECONDS=str(pause),
                SPARDIAL_CACHE_SIZE="off",
                ASAN_OPTIONS="detect_leaks=0",
            )
            self.assertEqual(self.finish(host, 42), "")

    def test_a_constructor_gets_the_kernel_that_another_thread_is_fetching(self) -> None:
        reports = [
            self.application("constructor-needs-kernel", PAUSE_MICROSECONDS="50000").sources()
            for _ in range(2)
        ]
        self.assertEqual(reports[0]["compiled"], reports[1]["disk"])
        self.assertEqual(reports[1]["compiled"], 0)

    @unittest.skipUnless(LLVM_OPENMP.is_file(), "LLVM's OpenMP is not installed")
    @unittest.skipIf(IS_SANITIZED, "a sanitizer must be loaded first")
    def test_so_it_does_on_llvms_openmp(self) -> None:
        report = self.application(
            "constructor-needs-kernel", PAUSE_MICROSECONDS="50000", LD_PRELOAD=LLVM_OPENMP
        )
        self.assertGreater(report.sources()["compiled"], 0)

    def test_a_daemon_can_close_all_descriptors_between_compilations(self) -> None:
        self.assert_sources(self.application("closes-all-descriptors"), compiled=2)

    def test_a_first_use_inside_the_hosts_openmp_region(self) -> None:
        self.assert_sources(self.application("openmp"), compiled=1)

    def test_memory_for_plans_and_kernels_is_bounded(self) -> None:
        self.assert_sources(self.application("long-life"), compiled=12, disk=1)


class Signals(Case):
    def test_compilations_outlast_signals_and_show_the_host_no_child(self) -> None:
        self.assert_sources(self.application("storm-of-signals"), compiled=3)

    def test_workers_leave_a_signal_to_the_thread_that_waits_for_it(self) -> None:
        self.assert_sources(self.application("waits-for-a-signal"), compiled=1)


class Sandbox(Case):
    def confined(self, *scenarios: str) -> Report:
        host = self.start(APPLICATION, *scenarios)
        if host.wait(PATIENCE) == 77:
            host.communicate()
            self.skipTest("the kernel lacks this restriction")
        return Report(self.finish(host))

    def assert_all_kernels_load(self, *restrictions: str) -> None:
        self.assert_sources(self.confined(*restrictions, "spmm"), compiled=1)
        self.assert_sources(self.confined(*restrictions, "spmm"), disk=1)
        self.assertEqual(
            self.confined(*restrictions, "common").bits(), self.application("common").bits()
        )

    def test_kernels_load_under_pr_set_mdwe(self) -> None:
        self.assert_all_kernels_load("deny-write-execute")

    def test_kernels_load_under_systemds_filter(self) -> None:
        self.assert_all_kernels_load("filter-write-execute")

    def test_kernels_load_under_that_filter_without_memfd_create(self) -> None:
        self.assert_all_kernels_load("filter-write-execute", "no-memfd")

    def test_kernels_load_where_no_file_can_be_written(self) -> None:
        self.assert_sources(self.confined("no-files", "spmm"), compiled=1)

    def test_a_host_that_may_start_no_program_compiles_by_itself(self) -> None:
        self.assertEqual(self.confined("no-programs", "spmm").sources()["llvm"], 1)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer starts a thread at the end")
    def test_threads_that_openmp_ended_and_cannot_start_again_are_done_without(self) -> None:
        self.assert_sources(self.confined("team-cannot-regrow"), compiled=1)


@unittest.skipIf(IS_SANITIZED, "a sanitizer needs terabytes of address space")
class ShortOfMemory(Case):
    def test_the_compiler_fails_or_works_outside_the_host(self) -> None:
        outcomes = set()
        for spare in range(50, 800, 50):
            host = self.start(
                APPLICATION, "short-of-memory", SPARE_MIB=str(spare), SPARDIAL_CACHE_SIZE="off"
            )
            output, errors = host.communicate(timeout=PATIENCE)
            outcomes.add((host.returncode, errors.partition(":")[0], "llvm=1" in output))
        self.assertEqual(outcomes, {(1, "CompileError", False), (0, "", False)})

    def test_threads_that_cannot_start_are_done_without(self) -> None:
        self.application("short-of-memory", SPARE_MIB="100000")
        self.assert_sources(self.application("short-of-memory", SPARE_MIB="12"), disk=1)
        self.application("short-of-memory", SPARE_MIB="900", OMP_STACKSIZE="1 G")

    @unittest.skipUnless(LLVM_OPENMP.is_file(), "LLVM's OpenMP is not installed")
    def test_so_they_are_on_llvms_openmp_whose_threads_take_more(self) -> None:
        self.application("short-of-memory", SPARE_MIB="100000")
        for spare in range(550, 1600, 150):
            report = self.application(
                "short-of-memory", SPARE_MIB=str(spare), LD_PRELOAD=LLVM_OPENMP
            )
            self.assert_sources(report, disk=1)


@unittest.skipIf(IS_SANITIZED, "a sanitizer must be loaded first")
class SecondLlvm(Case):
    def host(self, *steps: str) -> int:
        """How many kernels were compiled."""
        arguments: list[Word] = [
            sys.executable,
            HERE / "opencl_host.py",
            os.environ["GUEST"],
            *steps,
        ]
        host = self.start(*arguments, POCL_CACHE_DIR=self.folder / "pocl", SPARDIAL_LOG="log")
        if host.wait(PATIENCE) == 77:
            self.skipTest("PoCL is not installed")
        self.finish(host)
        return (self.folder / "log").read_text().count("spardial: compiled in ")

    def test_pocl_loaded_first(self) -> None:
        self.assertEqual(self.host("opencl", "spardial", "opencl"), 1)

    def test_pocl_loaded_after_and_then_shown_to_the_whole_process(self) -> None:
        self.assertEqual(self.host("spardial", "opencl", "spardial", "global", "spardial"), 3)

    def test_pocl_shown_to_the_whole_process_first(self) -> None:
        self.assertEqual(self.host("global", "spardial", "opencl"), 1)


class Names(Case):
    def test_perf_is_told_only_on_request(self) -> None:
        for value, is_told in [("on", True), (None, False)]:
            process = self.start(APPLICATION, "mixed", PERF_BUILDID_DIR=None, SPARDIAL_PERF=value)
            self.finish(process)
            names = Path(f"/tmp/perf-{process.pid}.map")
            self.addCleanup(names.unlink, missing_ok=True)
            self.assertEqual(names.exists(), is_told)
            for name in ["spmm_csr_f64_....", "spgemm_csr_csr_f32_...._count"] * is_told:
                self.assertRegex(names.read_text(), rf"(?m)^[0-9a-f]+ [0-9a-f]+ spardial_{name}$")

    @unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
    def test_gdb_stops_in_a_kernel_by_its_name(self) -> None:
        self.application("spmm", SPARDIAL_DUMP="dump")
        (file,) = self.folder.glob("dump/*.program.txt")
        name = "spardial_spmm_csr_f64_" + file.name.removeprefix("spmm-")[:4]
        script = ["set breakpoint pending on", f"break {name}", "run spmm", "kill"]
        options = [f"--eval-command={line}" for line in script]
        debugger = self.start("gdb", "--nx", "--batch", *options, APPLICATION, DEBUGINFOD_URLS=None)
        output, errors = debugger.communicate(timeout=PATIENCE)
        if "Operation not permitted" in errors and "Breakpoint 1," not in output:
            self.skipTest("processes cannot be traced here")
        self.assertRegex(output, rf"Breakpoint 1, .* in {name} ")
