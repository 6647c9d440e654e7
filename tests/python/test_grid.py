"""Every cell of the benchmark's grid: SciPy's answer on any number of threads, and no new cliff."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy_support import assert_agrees

import spardial

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench" / "python"))
import grid

EVERY = "|".join(grid.COLUMNS)
UNSORTED = "csr unsorted|coo unsorted"
BY_ROWS = "csr( \\w+)*|optimized"

#: The steps that are known to be slow, as (kind, operations, formats). No other may be.
KNOWN = [
    # No CPU scatters a vector faster than its lanes.
    ("scalar", "spmv|row_sum|row_max", "csc|coo unsorted"),
    ("scalar", "spmv_transposed|col_sum", f"{BY_ROWS}|coo|coo unsorted|bsr"),
    ("scalar", "to_csr|to_csc|to_bsr|add_transpose", f"{BY_ROWS}|csc"),
    ("scalar", "add|hadamard|mask", "csr unsorted"),
    # A search of each row, blocks too small for a vector, and a function of the C library's.
    ("scalar", "diagonal", EVERY),
    ("scalar", "spmv|row_sum|row_max", "bsr"),
    ("scalar", "tanh", "csr c128"),
    # SciPy returns a sparse vector, which one thread lists.
    ("scalar|serial", "row_max", EVERY),
    # The result has another format than the operand, or the operation needs sorted rows.
    ("conversion", "to_csr|to_csc|to_coo|to_bsr|scale_rows|scale_cols|add_transpose", EVERY),
    ("conversion", "spgemm|compare|add|hadamard|mask", "coo|coo unsorted"),
    ("conversion", "spgemm|abs|tanh|compare|row_max", UNSORTED),
    ("conversion", "spmv|row_sum|row_max", "coo"),
    ("conversion", "spmv_transposed|dense_times|dense_times_colmajor|compare", "bsr"),
]


def matrix():
    """Enough short, uneven rows for threads and for every way of walking them, and a few long."""
    rng = np.random.default_rng(17)
    rows, cols = 15_600, 15_000
    lengths = rng.integers(0, 7, rows)
    lengths[::2000] = 700
    starts = np.repeat(np.arange(rows), lengths)
    near = (starts + rng.integers(-9, 9, starts.size)) % cols
    columns = np.where(np.repeat(lengths, lengths) > 100, rng.integers(0, cols, starts.size), near)
    return sp.csr_array((np.ones(starts.size), (starts, columns)), (rows, cols))


def fresh(operands):
    """SciPy sorts some operands in place."""
    return [a.copy() if sp.issparse(a) else a for a in operands]


def cliffs(cell):
    text = spardial.explain(cell.function, *fresh(cell.ours))
    lines = re.findall(r"^// (?:step \d+: conversion(?! kernel)|  it is ).*", text, re.MULTILINE)
    return set(re.findall(r"\b(scalar|serial|conversion)\b", " ".join(lines)))


def is_known(kind, cell):
    names = kind, cell.operation, cell.format
    return any(all(map(re.fullmatch, patterns, names)) for patterns in KNOWN)


def arrays(result):
    if not sp.issparse(result):
        return [result]
    return [result.data, *(result.coords if result.format == "coo" else [result.indices])]


@pytest.fixture(params=grid.COLUMNS)
def cells(request):
    yield list(grid.cells(matrix(), lambda label: label.partition("/")[2] == request.param))
    spardial.set_threads(0)


def test_a_cell_has_scipys_answer_and_the_same_bits_on_any_threads(cells):
    for cell in cells:
        compiled = spardial.spardial_jit(cell.function)
        spardial.set_threads(1)
        ours = compiled(*fresh(cell.ours))
        theirs = cell.function(*fresh(cell.theirs))
        assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype), cell.operation
        exact = np.result_type(theirs.dtype, np.float32)
        error, size = abs(ours.astype(exact) - theirs).max(), abs(theirs.astype(exact)).max()
        assert error <= 100 * np.finfo(exact).eps * size, cell.operation
        spardial.set_threads(3)
        for shared, alone in zip(arrays(compiled(*fresh(cell.ours))), arrays(ours), strict=True):
            assert np.array_equal(shared, alone), cell.operation


def test_no_cell_is_newly_scalar_or_serial_or_converts(cells):
    found = [(kind, cell) for cell in cells for kind in cliffs(cell)]
    assert [(kind, cell.operation) for kind, cell in found if not is_known(kind, cell)] == []


def test_explain_names_each_kind_of_cliff():
    wanted = re.compile("^(scale/csr|to_bsr/csr|row_max/csc)$").search
    found = {cell.operation: cliffs(cell) for cell in grid.cells(matrix(), wanted)}
    assert found == {"scale": set(), "to_bsr": {"conversion"}, "row_max": {"scalar", "serial"}}


@pytest.mark.parametrize("dtype", [np.float64, np.int16, np.bool_, np.complex64])
@pytest.mark.parametrize(
    "name", ["add", "hadamard", "scale", "abs", "compare", "to_csc", "to_coo", "diagonal", "sum"]
)
def test_repeats_in_unsorted_rows_count_as_their_sum(name, dtype):
    rng = np.random.default_rng(5)

    def repeating():
        values = rng.integers(-2, 3, 240).astype(dtype)
        return sp.csr_array((values, rng.integers(0, 9, 240), np.arange(0, 241, 20)), (12, 9))

    if name == "compare" and dtype == np.complex64:
        pytest.skip("complex numbers have no order")
    function = grid.OPERATIONS[name]
    operands = [repeating(), 1 if name == "compare" else repeating()]
    operands = operands[: function.__code__.co_argcount]
    assert_agrees(function, *operands, tolerance=1e-6, strict=False)
