"""Measures the Python package against SciPy and PyTorch.

Each file NAME_cases.py beside this one has a generator `cases(matrix)` of harness.Case, and says by
IS_THREADED whether its peer can use several threads.
"""

import argparse
import dataclasses
import importlib
import importlib.metadata
import itertools
import json
import multiprocessing
import os
import re
import resource
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import harness

import spardial

FOLDER = Path(__file__).resolve().parent
DATA = os.environ.get("SPARDIAL_DATA_DIR", FOLDER.parents[2] / "shared" / "data")
# PyTorch 2.13 with MKL leaks each product of two CSR tensors, which over a full run is 11 GiB.
MOST_WORKER_KIB = 2**20
SECONDS = {"quick": 0.08, "full": 0.15}


def cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else os.uname().machine


def conclude(count: int, results: list[harness.Result], versions: object) -> int:
    """Prints the end of a run of `count` checked cases, and gives its exit status."""
    if count == 0:
        print("no case matches the filter", file=sys.stderr)
        return 1
    print(f"\n{count} cases agree with their peers, on {cpu_name()} with {versions}")
    if results:
        print(f"\n{harness.summary(results)}")
    return 0


def parse_arguments() -> argparse.Namespace:
    peers = sorted(path.stem.removesuffix("_cases") for path in FOLDER.glob("*_cases.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["check", "quick", "full"], nargs="?", default="quick")
    parser.add_argument("--json", type=Path, help="where to write every result")
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--filter", type=re.compile, default="", help="a pattern for NAME/INPUT")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that has matrices/")
    parser.add_argument(
        "--threads", type=int, nargs="+", default=sorted({1, len(os.sched_getaffinity(0))})
    )
    return parser.parse_args()


def run_cases(
    arguments: argparse.Namespace, peer: str, threads: int, input: Path | int | None
) -> tuple[int, list[harness.Result], int]:
    """How many cases agree, their results, and this process's peak memory. None is the 4x4."""
    module = importlib.import_module(f"{peer}_cases")
    spardial.set_threads(threads)
    cases: Iterable[harness.Case] = ()
    if threads == 1 or module.IS_THREADED:
        small_cases = getattr(module, "small_cases", list)
        cases = small_cases() if input is None else module.cases(harness.read(input))
    name = "4x4" if input is None else harness.name_of(input)
    count, results = 0, []
    for case in cases:
        label = f"{case.name}/{name}"
        if not arguments.filter.search(label):
            continue
        harness.check(case)
        count += 1
        if arguments.mode != "check":
            results.append(result := harness.measure(case, name, SECONDS[arguments.mode]))
            print(harness.line(label, result), flush=True)
    return count, results, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> int:
    arguments = parse_arguments()
    if arguments.mode != "check" and not (arguments.data / "matrices").is_dir():
        print(f"{arguments.data} has no matrices, so a generated one stands in", file=sys.stderr)
    inputs = [None, *harness.inputs(arguments.mode, arguments.data)]
    threads = [1] if arguments.mode == "check" else arguments.threads
    pending = list(itertools.product(arguments.peers, threads, inputs))
    count, results = 0, []
    while pending:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            memory = 0
            while pending and memory < MOST_WORKER_KIB:
                agreeing, own, memory = worker.submit(
                    run_cases, arguments, *pending.pop(0)
                ).result()
                count += agreeing
                results += own
    versions = {name: importlib.metadata.version(name) for name in ["numpy", *arguments.peers]}
    status = conclude(count, results, versions)
    if arguments.json and status == 0:
        rows = [dataclasses.asdict(result) for result in results]
        report = {"cpu": cpu_name(), "versions": versions, "mode": arguments.mode, "results": rows}
        arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
