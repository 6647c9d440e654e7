"""Times the forty programs with and without spardial_jit, on one thread, and their peak memory."""

import argparse
import copy
import ctypes
import gc
import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from programs import PROGRAMS
from run import cpu_name
from threadpoolctl import threadpool_limits

import spardial

SIZES = {"check": 200, "quick": 20_000, "full": 20_000}
SECONDS = {"quick": 0.2, "full": 1.0}
MEMORY_SIZE = 60_000


def assert_close(ours: Any, theirs: Any) -> None:
    """In class, dtype and stored positions, and in value up to rounding."""
    assert type(ours) is type(theirs), f"{type(ours)} is not {type(theirs)}"
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)
    elif sp.issparse(theirs):
        a, b = ours.tocoo(), theirs.tocoo()
        first, second = np.lexsort(a.coords), np.lexsort(b.coords)
        assert a.shape == b.shape
        np.testing.assert_array_equal(np.array(a.coords)[:, first], np.array(b.coords)[:, second])
        assert_close(a.data[first], b.data[second])
    elif np.asarray(theirs).dtype.kind in "fc":
        dtype = np.asarray(theirs).dtype
        tolerance = np.finfo(dtype).eps ** 0.4 * np.abs(np.asarray(theirs)).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def check(name: str, size: int) -> Callable[..., Any]:
    """Compares results and arguments, in a first call and a later one."""
    function, build = PROGRAMS[name]
    compiled, arguments = spardial.spardial_jit(function), build(size)
    plain = copy.deepcopy(arguments)
    expected = function(*plain), plain
    for _ in range(2):
        own = copy.deepcopy(arguments)
        assert_close((compiled(*own), own), expected)
    return compiled


def ratio(
    name: str, compiled: Callable[..., Any], size: int, seconds: float
) -> tuple[float, float]:
    """SciPy's time, and the median over alternating calls of that time over ours."""
    function, build = PROGRAMS[name]
    arguments = build(size)

    def timed(contender: Callable[..., Any]) -> float:
        own = copy.deepcopy(arguments)
        start = time.perf_counter()
        contender(*own)
        return time.perf_counter() - start

    rounds: list[tuple[float, float]] = []
    end = time.perf_counter() + seconds
    while len(rounds) < 5 or time.perf_counter() < end:
        rounds.append((timed(function), timed(compiled)))
    return statistics.median(a for a, _ in rounds), statistics.median(a / b for a, b in rounds)


def _status(field: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(field)[2].split()[0]) * 1024


def _bytes_in(value: Any) -> int:
    if sp.issparse(value) or isinstance(value, tuple | list):
        return sum(map(_bytes_in, vars(value).values() if sp.issparse(value) else value))
    return int(getattr(value, "nbytes", 0))


def peak_memory(name: str, is_compiled: bool) -> int:
    """The arguments, and the most that two calls add to the process's resident memory."""
    function, build = PROGRAMS[name]
    function = spardial.spardial_jit(function) if is_compiled else function
    spardial.set_threads(1)
    function(*build(SIZES["check"]))
    arguments = build(MEMORY_SIZE)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS:")
    for _ in range(2):
        function(*arguments)
    return _status("VmHWM:") - before + _bytes_in(arguments)


def measure_memory(names: list[str]) -> None:
    ratios = {}
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as worker:
        for name in names:
            theirs, ours = worker.map(peak_memory, [name] * 2, [False, True])
            ratios[name] = ours / theirs
            print(f"{name:32} {theirs / 2**20:8.1f} MiB  {ratios[name]:5.2f} of it", flush=True)
    worst = max(ratios, key=ratios.__getitem__)
    print(
        f"mean {statistics.geometric_mean(ratios.values()):.2f}, most {ratios[worst]:.2f} {worst}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=[*SIZES, "memory"], nargs="?", default="quick")
    parser.add_argument("--filter", type=re.compile, default="", help="a pattern for the names")
    arguments = parser.parse_args()
    names = [name for name in PROGRAMS if arguments.filter.search(name)]
    if arguments.mode == "memory":
        measure_memory(names)
        return 0
    spardial.set_threads(1)
    threadpool_limits(1)
    ratios = {}
    for name in names:
        compiled = check(name, size := SIZES[arguments.mode])
        if arguments.mode != "check":
            seconds, ratios[name] = ratio(name, compiled, size, SECONDS[arguments.mode])
            print(f"{name:32} SciPy {seconds * 1e3:8.2f} ms  {ratios[name]:6.2f}x", flush=True)
    print(f"{len(names)} programs agree with their plain selves, on {cpu_name()}")
    if ratios:
        mean, worst = (
            statistics.geometric_mean(ratios.values()),
            min(ratios, key=ratios.__getitem__),
        )
        print(f"mean {mean:.2f}x, worst {ratios[worst]:.2f}x {worst}")
    return 0 if names else 1


if __name__ == "__main__":
    sys.exit(main())
