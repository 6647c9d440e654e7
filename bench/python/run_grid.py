"""Times every cell of the grid beside SciPy, with all that a call of spardial_jit costs."""

import argparse
import gc
import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import grid
import harness
import numpy as np
import scipy.sparse as sp
from run import DATA, cpu_name

import spardial

SECONDS = 0.012
MIN_ROUNDS = 3
LARGE_ROWS = 600_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "mode",
        choices=["check", "quick", "full", "large"],
        help="large times one thread against two, on generated matrices beyond the cache",
    )
    parser.add_argument("--json", type=Path, help="where to write every result")
    parser.add_argument(
        "--filter", type=re.compile, default="", help="a pattern for OPERATION/FORMAT/INPUT"
    )
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that has matrices/")
    return parser.parse_args()


def large_matrices() -> Iterator[tuple[str, Any]]:
    side = int(LARGE_ROWS**0.5)
    line = sp.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    yield "mesh", sp.csr_array(sp.kron(line, line))
    yield "scattered", harness.read(LARGE_ROWS)


def fresh(cell: grid.Cell, operands: tuple[Any, ...]) -> tuple[Any, ...]:
    """SciPy sorts some operands in place, and would find them sorted at the next call."""
    if grid.COLUMNS[cell.format].is_sorted:
        return operands
    return tuple(a.copy() if sp.issparse(a) else a for a in operands)


def check(cell: grid.Cell, compiled: Callable[..., Any]) -> None:
    ours, theirs = compiled(*fresh(cell, cell.ours)), cell.function(*fresh(cell, cell.theirs))
    if type(ours) is not type(theirs) or ours.dtype != theirs.dtype:
        raise AssertionError(f"{cell.operation}/{cell.format}: {ours!r} is not like {theirs!r}")
    exact = np.result_type(theirs.dtype, np.float32)
    harness.assert_close(ours.astype(exact), theirs.astype(exact))


def measure(cell: grid.Cell, contenders: list[tuple[Any, tuple[Any, ...], int]]) -> list[float]:
    """The median time of each (function, operands, threads). They take turns."""
    times: list[list[float]] = [[] for _ in contenders]
    end = time.perf_counter() + SECONDS
    while len(times[0]) < MIN_ROUNDS or time.perf_counter() < end:
        for own, (function, operands, threads) in zip(times, contenders, strict=True):
            spardial.set_threads(threads)
            given = fresh(cell, operands)
            start = time.perf_counter()
            function(*given)
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def run_cell(cell: grid.Cell, input: str, mode: str) -> list[dict[str, Any]]:
    compiled = spardial.spardial_jit(cell.function)
    target = grid.TARGETS.get((cell.operation, cell.format))
    row = {"operation": cell.operation, "format": cell.format, "input": input, "target": target}
    if mode == "large":
        compiled(*fresh(cell, cell.ours))
        times = measure(cell, [(compiled, cell.ours, 1), (compiled, cell.ours, 2)])
        return [
            {**row, "peer": "", "threads": k + 1, "seconds": seconds, "peer_seconds": None}
            for k, seconds in enumerate(times)
        ]
    check(cell, compiled)
    if mode == "check":
        return []
    ours, theirs = measure(cell, [(compiled, cell.ours, 1), (cell.function, cell.theirs, 1)])
    return [{**row, "peer": "SciPy", "threads": 1, "seconds": ours, "peer_seconds": theirs}]


def is_selected(pattern: re.Pattern[str], input: str, label: str) -> bool:
    return pattern.search(f"{label}/{input}") is not None


def main() -> int:
    arguments = parse_arguments()
    inputs = harness.inputs(arguments.mode, arguments.data)
    real = ((harness.name_of(input), harness.read(input)) for input in inputs)
    count, results = 0, []
    gc.disable()
    for name, matrix in large_matrices() if arguments.mode == "large" else real:
        for cell in grid.cells(matrix, partial(is_selected, arguments.filter, name)):
            results += run_cell(cell, name, arguments.mode)
            count += 1
        gc.collect()
    if count == 0:
        print("no cell matches the filter", file=sys.stderr)
        return 1
    print(f"{count} cases ran on {cpu_name()}")
    if arguments.json:
        arguments.json.write_text(json.dumps({"cpu": cpu_name(), "results": results}) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
