"""The library among a host's threads. ctest runs these under ThreadSanitizer too."""

import os

from support import Case


class Threads(Case):
    def test_threads_that_meet_one_expression_fetch_it_once(self) -> None:
        self.assert_sources(self.application("same-expression"), compiled=1)
        self.assert_sources(self.application("same-expression"), disk=1)

    def test_threads_fetch_different_kernels_from_every_source_at_once(self) -> None:
        small_cache = {"SPARDIAL_CACHE_SIZE": "16K", "SPARDIAL_RECORD": "list"}
        self.assert_sources(self.application("different-expressions", **small_cache), compiled=4)
        self.command("compile", "list", "-o", "bundle", "--cpu", "host")
        self.assert_sources(self.application("different-expressions"), disk=4)
        bundled = self.application("different-expressions", SPARDIAL_BUNDLE="bundle")
        self.assert_sources(bundled, precompiled=4)

    def test_a_thread_that_needs_another_kernel_does_not_wait(self) -> None:
        self.application("spmm", SPARDIAL_DUMP="dump")
        pipes = {}
        for variable, ending in [("FIRST_PIPE", "program.txt"), ("SECOND_PIPE", "linalg.mlir")]:
            (pipes[variable],) = self.folder.glob(f"dump/*.{ending}")
            pipes[variable].unlink()
            os.mkfifo(pipes[variable])
        report = self.application("others-do-not-wait", SPARDIAL_DUMP="dump", **pipes)
        self.assert_sources(report, compiled=2)

    def test_the_hosts_executor_runs_the_work(self) -> None:
        self.assert_sources(self.application("executor"), compiled=1)

    def test_it_also_builds_sparse_results(self) -> None:
        self.application("executor-sparse")

    def test_plans_and_kernels_are_freed_while_other_threads_run(self) -> None:
        self.assertGreaterEqual(self.application("plans-freed").sources()["compiled"], 3)

    def test_a_child_forked_during_a_compilation_gets_its_kernels(self) -> None:
        self.assert_sources(self.application("fork", SPARDIAL_CACHE_SIZE="off"), compiled=3)
