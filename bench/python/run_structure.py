"""Times C++'s slices, stacks, variances, top k and assembly beside their peers, on one thread."""

import argparse
import ctypes
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
import scipy.sparse as sp
from run import DATA, cpu_name
from sklearn.utils.sparsefuncs import mean_variance_axis
from sparse_dot_topn import sp_matmul_topn

import spardial

SECONDS = 0.04
INTEGERS = ctypes.POINTER(ctypes.c_int32)
RECEIVER = ctypes.CFUNCTYPE(
    None, *[ctypes.c_int64] * 3, INTEGERS, INTEGERS, ctypes.POINTER(ctypes.c_double)
)


class Statement:
    """One of bench/structure/statements.cpp, on a copy of a matrix's triplets."""

    def __init__(self, library: Any, name: str, matrix: Any, rows: Any = (), cols: Any = ()):
        entries = matrix.tocoo()
        sizes = np.array([*matrix.shape, entries.nnz, len(rows), len(cols)], dtype=np.int64)
        indices = np.concatenate([entries.row, entries.col, rows, cols]).astype(np.int32)
        library.prepare.restype = ctypes.c_void_p
        arrays = (array.ctypes for array in (sizes, indices, entries.data))
        self.library = library
        self.handle = ctypes.c_void_p(
            library.prepare(name.encode(), matrix.format.encode(), *arrays)
        )

    def __call__(self) -> "Statement":
        self.library.run(self.handle)
        return self

    def __del__(self) -> None:
        self.library.discard(self.handle)

    def result(self) -> Any:
        received = []

        def receive(rows: int, cols: int, count: int, *arrays: Any) -> None:
            i, j, values = (np.array(array[:count]) for array in arrays)
            received.append(sp.csr_array((values, (i, j)), shape=(rows, cols)))

        self.library.fetch(self.handle, RECEIVER(receive))
        return received[0]


def same_matrix(ours: Statement, theirs: Any) -> None:
    harness.assert_close(ours.result(), theirs.result() if type(theirs) is Statement else theirs)


def same_variances(ours: Statement, theirs: Any) -> None:
    harness.assert_close(ours.result().toarray().ravel(), theirs[1])


def same_row_sums(ours: Statement, theirs: Any) -> None:
    """The two may choose different columns among equal values."""
    harness.assert_close(ours.result().sum(axis=1), np.ravel(theirs.sum(axis=1)))


def with_sorted_indices(function: Callable[[], Any]) -> Any:
    result = function()
    result.sort_indices()
    return result


def slices(make: Any, A: Any) -> Iterator[harness.Case]:
    rng = np.random.default_rng(0)
    m, n = A.shape
    r, c = slice(m // 4, 3 * m // 4), slice(n // 4, 3 * n // 4)
    ends = [r.start, r.stop], [c.start, c.stop]
    p, q = rng.permutation(m), rng.permutation(n)
    some_rows, some_cols = p[: m // 2], q[: n // 2]
    row_mask, col_mask = np.isin(np.arange(m), some_rows), np.isin(np.arange(n), some_cols)
    ascending = np.sort(some_rows), np.sort(some_cols)
    table: list[tuple[str, str, Any, Callable[[], Any]]] = [
        ("range of rows", "row_range", ends, lambda: A[r]),
        ("range of columns", "col_range", ends, lambda: A[:, c]),
        ("two ranges", "ranges", ends, lambda: A[r, c]),
        ("ascending rows", "row_list", ascending, lambda: A[ascending[0]]),
        ("ascending columns", "col_list", ascending, lambda: A[:, ascending[1]]),
        ("shuffled rows", "row_list", (some_rows, ()), lambda: A[some_rows]),
        ("shuffled columns", "col_list", ((), some_cols), lambda: A[:, some_cols]),
        ("two masks", "masks", ascending, lambda: A[row_mask][:, col_mask]),
        ("permutation", "lists", (p, q), lambda: A[p][:, q]),
    ]
    for label, name, lists, theirs in table:
        ours = make(name, A, *lists)
        yield harness.Case(f"{label}, {A.format}", "SciPy", ours, theirs, 1.5, 0.8, same_matrix)
        if not theirs().has_sorted_indices:
            theirs = partial(with_sorted_indices, theirs)
            yield harness.Case(
                f"{label}, {A.format}", "SciPy, then sorted", ours, theirs, compare=same_matrix
            )


def joins(make: Any, A: Any) -> Iterator[harness.Case]:
    B, format = 2 * A, A.format
    T = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(3, 3), format=format)
    nothing = type(A)(A.shape)
    table: dict[str, Callable[[], Any]] = {
        "hstack": lambda: sp.hstack([A, B], format=format),
        "vstack": lambda: sp.vstack([A, B], format=format),
        "block_diagonal": lambda: sp.block_diag([A, B], format=format),
        "blocks": lambda: sp.block_array([[A, B], [B, nothing]], format=format),
        "kron_left": lambda: sp.kron(A, T, format=format),
        "kron_right": lambda: sp.kron(T, A, format=format),
    }
    for name, theirs in table.items():
        yield harness.Case(
            f"{name}, {format}", "SciPy", make(name, A), theirs, 1.5, 0.8, same_matrix
        )


def statistics(make: Any, A: Any) -> Iterator[harness.Case]:
    for axis, name in enumerate(["col_variance", "row_variance"]):
        theirs = partial(mean_variance_axis, A, axis)
        yield harness.Case(
            f"{name}, {A.format}", "scikit-learn", make(name, A), theirs, 2, None, same_variances
        )


def top_10(make: Any, A: Any) -> harness.Case:
    theirs = partial(sp_matmul_topn, sp.csr_matrix(A), sp.csr_matrix(A.T), top_n=10)
    return harness.Case(
        "top 10 of A Aᵀ", "sparse-dot-topn", make("top_10", A), theirs, 1.3, None, same_row_sums
    )


def assemblies(make: Any, A: Any) -> Iterator[harness.Case]:
    entries = A.tocoo()
    i, j, v = entries.row, entries.col, entries.data
    # Each entry as the 2 x 2 element of a bar between its row and its column.
    corners = [np.column_stack(four).ravel() for four in ([i, i, j, j], [i, j, i, j])]
    bars = sp.coo_array((np.outer(v, [1, -1, -1, 1]).ravel(), corners), shape=(max(A.shape),) * 2)
    for label, triplets in [("each entry once", entries), ("bars", bars)]:
        ours, theirs = make("assemble", triplets), make("assemble_in_eigen", triplets)
        yield harness.Case(
            f"assemble again, {label}", "Eigen's coeffRef", ours, theirs, 3, None, same_matrix
        )


def cases(make: Any, A: Any) -> Iterator[harness.Case]:
    for matrix in A, A.tocsc():
        yield from slices(make, matrix)
        yield from joins(make, matrix)
        yield from statistics(make, matrix)
    yield from joins(make, A.tocoo())
    yield top_10(make, abs(A))
    yield from assemblies(make, A)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the built spardial-bench-structure")
    parser.add_argument("mode", choices=["check", "quick", "full"])
    parser.add_argument("--filter", type=re.compile, default="", help="a pattern for CASE/INPUT")
    parser.add_argument("--each", action="store_true", help="also print each input's result")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that has matrices/")
    arguments = parser.parse_args()
    make = partial(Statement, ctypes.CDLL(str(arguments.library)))
    spardial.set_threads(1)
    count, results = 0, []
    for input in harness.inputs(arguments.mode, arguments.data):
        name = harness.name_of(input)
        for case in cases(make, harness.read(input)):
            if arguments.filter.search(f"{case.name}/{name}"):
                harness.check(case)
                count += 1
                if arguments.mode != "check":
                    results.append(harness.measure(case, name, SECONDS))
    for own in results if arguments.each else ():
        print(f"{own.name}/{own.input}: {own.seconds * 1e6:.0f} µs, {own.ratio:.2f}× {own.peer}")
    print(harness.summary(results))
    print(f"{count} cases ran on {cpu_name()}")
    return 0 if count > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
