"""Times SparDial against a peer in alternating batches, and sums the ratios up."""

import gc
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

import spardial

BATCH_SECONDS = 0.002
QUICK_MATRICES = ("bcsstk16", "pubmed", "wiki-vote")


def assert_close(ours: Any, theirs: Any) -> None:
    """For NumPy's and SciPy's arrays: equal up to the rounding of sums."""
    error, size = abs(ours - theirs).max(), abs(theirs).max()
    if not error <= 1000 * np.finfo(theirs.dtype).eps * size:
        raise AssertionError(f"the answers differ by {error}, where the largest is {size}")


@dataclass(frozen=True)
class Case:
    name: str
    peer: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    #: The least that the geometric mean of the ratios over all inputs should be.
    target: float | None = None
    #: The least that each ratio should be.
    floor: float | None = None
    #: Raises unless the two answers agree.
    compare: Callable[[Any, Any], None] = assert_close


@dataclass(frozen=True)
class Result:
    name: str
    input: str
    peer: str
    threads: int
    target: float | None
    floor: float | None
    seconds: float
    peer_seconds: float
    #: The median over the rounds of the peer's time over ours.
    ratio: float
    rounds: int


def inputs(mode: str, data: Path) -> list[Path | int]:
    """The files of the real matrices, or else the size of one to generate."""
    paths = sorted((data / "matrices").glob("*.mtx*"))
    if mode == "check" or not paths:
        return [200 if mode == "check" else 20_000]
    chosen = [path for path in paths if mode == "full" or name_of(path) in QUICK_MATRICES]
    return [path for path in chosen if scipy.io.mminfo(path)[4] != "complex"]


def name_of(input: Path | int) -> str:
    return input.name.partition(".")[0] if isinstance(input, Path) else "uniform"


def read(input: Path | int) -> Any:
    """A csr_array of float64, with sorted int32 indices."""
    rng = np.random.default_rng(0)
    if isinstance(input, int):
        return sp.random_array((input, input), density=10 / input, format="csr", rng=rng)
    matrix = sp.csr_array(scipy.io.mmread(input), dtype=np.float64)
    if scipy.io.mminfo(input)[4] == "pattern":
        matrix.data = rng.uniform(0.5, 1.5, matrix.nnz)
    return matrix


def _time(function: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls


def check(case: Case) -> None:
    """This also compiles the kernels."""
    case.compare(case.ours(), case.theirs())


def measure(case: Case, input: str, seconds: float) -> Result:
    """Takes at least three rounds, and more while `seconds` last."""
    contenders = case.ours, case.theirs
    calls = [math.ceil(BATCH_SECONDS / _time(function, 1)) for function in contenders]
    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    gc.disable()
    try:
        while len(rounds) < 3 or time.perf_counter() < end:
            rounds.append([_time(*batch) for batch in zip(contenders, calls, strict=True)])
    finally:
        gc.enable()
    return Result(
        case.name,
        input,
        case.peer,
        spardial.threads(),
        case.target,
        case.floor,
        seconds=statistics.median(ours for ours, _ in rounds),
        peer_seconds=statistics.median(theirs for _, theirs in rounds),
        ratio=statistics.median(theirs / ours for ours, theirs in rounds),
        rounds=len(rounds),
    )


def line(label: str, result: Result) -> str:
    return (
        f"{label:36} {result.threads}t {result.seconds * 1e3:10.3f} ms  {result.peer:8} "
        f"{result.peer_seconds * 1e3:10.3f} ms  {result.ratio:6.2f}x"
    )


def _times(ratio: float) -> str:
    return f"{math.floor(ratio * 100) / 100:.2f}×"


def summary(results: Sequence[Result]) -> str:
    """A Markdown table with a row for each kind of case. Ratios are rounded down."""
    groups = defaultdict(list)
    for result in results:
        groups[result.name, result.peer, result.threads].append(result)
    lines = [
        "| Case | Peer | Threads | Inputs | Target | Mean | Worst | Result |",
        "|---" * 8 + "|",
    ]
    for (name, peer, threads), group in groups.items():
        mean = statistics.geometric_mean(result.ratio for result in group)
        worst = min(group, key=lambda result: result.ratio)
        goals = [(mean, worst.target, "{:g}×"), (worst.ratio, worst.floor, "each {:g}×")]
        aims = [(ratio >= goal, text.format(goal)) for ratio, goal, text in goals if goal]
        verdict = "" if not aims else "met" if all(met for met, _ in aims) else "**missed**"
        lines.append(
            f"| {name} | {peer} | {threads} | {len(group)} | {', '.join(text for _, text in aims)} "
            f"| {_times(mean)} | {_times(worst.ratio)} {worst.input} | {verdict} |"
        )
    return "\n".join(lines)
