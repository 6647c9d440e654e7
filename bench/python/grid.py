"""The grid of operations and formats, as SciPy's users write them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

import spardial

WIDTH = 16
BLOCK = (3, 3)
# A dearer product of two sparse matrices would take most of a run's time.
MAX_MULTIPLICATIONS = 2e7

#: The parameters' names say which of `Operands` a function takes.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "spmv": lambda A, x: A @ x,
    "spmv_transposed": lambda A, y: A.T @ y,
    "spmm": lambda A, X: A @ X,
    "spmm_colmajor": lambda A, X_by_columns: A @ X_by_columns,
    "dense_times": lambda A, Y_by_columns: Y_by_columns.T @ A,
    "dense_times_colmajor": lambda A, Y: Y.T @ A,
    "spgemm": lambda A, C: A @ C,
    "scale": lambda A: 2 * A,
    "scale_rows": lambda A, y: A.multiply(y[:, None]),
    "scale_cols": lambda A, x: A.multiply(x[None, :]),
    "abs": lambda A: abs(A),
    "tanh": lambda A: A.tanh(),
    "compare": lambda A, median: A > median,  # noqa: SIM300
    "cast": lambda A: A.astype(
        np.float32 if A.dtype == np.float64 else np.result_type(A.dtype, 1j)
    ),
    "add": lambda A, B: A + B,
    "add_transpose": lambda A, T: A + T.T,
    "hadamard": lambda A, B: A.multiply(B),
    "mask": lambda A, M: A.multiply(M),
    "row_sum": lambda A: A.sum(axis=1),
    "col_sum": lambda A: A.sum(axis=0),
    "sum": lambda A: A.sum(),
    "row_max": lambda A: A.max(axis=1),
    "diagonal": lambda A: A.diagonal(),
    "to_csr": lambda A: A.tocsr(),
    "to_csc": lambda A: A.tocsc(),
    "to_coo": lambda A: A.tocoo(),
    "to_bsr": lambda A: A.tobsr(BLOCK),
}


@dataclass(frozen=True)
class Column:
    format: str
    dtype: type = np.float64
    index: type = np.int32
    is_sorted: bool = True


COLUMNS = {
    "csr": Column("csr"),
    "csc": Column("csc"),
    "coo": Column("coo"),
    "bsr": Column("bsr"),
    "optimized": Column("optimized"),
    "csr unsorted": Column("csr", is_sorted=False),
    "coo unsorted": Column("coo", is_sorted=False),
    "csr f32": Column("csr", np.float32),
    "csr c128": Column("csr", np.complex128),
    "csr i32": Column("csr", np.int32),
    "csr bool": Column("csr", np.bool_),
    "csr i64 indices": Column("csr", index=np.int64),
}


#: The least that a cell's mean should be, where that is more than the floor of all cells.
TARGETS = {
    (operation, format): target
    for target, operations, formats in [
        (1.0, "scale cast compare", "csr csc"),
        (3.0, "scale_rows scale_cols", "csc"),
        (1.3, "hadamard diagonal to_csc", "csr"),
        (1.3, "add_transpose spgemm dense_times dense_times_colmajor", "coo"),
        (1.0, "scale scale_rows scale_cols add hadamard spgemm to_csr to_csc to_coo", "bsr"),
        (1.0, "to_bsr", "csr csc coo"),
    ]
    for operation in operations.split()
    for format in formats.split()
}


def applies(operation: str, column: Column) -> bool:
    if operation == f"to_{column.format}" or (operation, column.format) == ("to_csr", "optimized"):
        return False
    lacking = {
        np.complex128: ("compare", "row_max", "cast"),
        np.bool_: ("tanh", "compare"),
    }
    return operation not in lacking.get(column.dtype, ())


def padded(matrix: Any) -> Any:
    """A copy with whole blocks, so that every format holds the same matrix."""
    copy = matrix.copy()
    copy.resize([-(-extent // side) * side for extent, side in zip(copy.shape, BLOCK, strict=True)])
    return copy


class Operands:
    """What the operations take, all in the column's format and types."""

    def __init__(self, matrix: Any, column: Column) -> None:
        self.matrix, self.column = matrix, column
        self.rng = np.random.default_rng(0)

    def numbers(self, *shape: int) -> Any:
        if self.column.dtype == np.bool_:
            return np.ones(shape, np.bool_)
        real = self.rng.uniform(1, 9, shape)
        return (real * (1 + 1j) if self.column.dtype == np.complex128 else real).astype(
            self.column.dtype
        )

    def stored(self, pattern: Any, dtype: Any = None) -> Any:
        values = self.numbers(pattern.nnz).astype(dtype or self.column.dtype, casting="unsafe")
        matrix = sp.csr_array((values, pattern.indices, pattern.indptr), pattern.shape, copy=True)
        if self.column.format == "bsr":
            matrix = matrix.tobsr(BLOCK)
            matrix.sum_duplicates()
        elif self.column.format != "optimized":
            matrix = matrix.asformat(self.column.format)
        if not self.column.is_sorted:
            matrix = self.shuffled(matrix)
        if self.column.format != "coo":
            matrix.indices = matrix.indices.astype(self.column.index)
            matrix.indptr = matrix.indptr.astype(self.column.index)
        return matrix

    def shuffled(self, matrix: Any) -> Any:
        if matrix.format == "coo":
            order = self.rng.permutation(matrix.nnz)
            coordinates = matrix.row[order], matrix.col[order]
            return sp.coo_array((matrix.data[order], coordinates), matrix.shape)
        order = np.argsort(matrix.tocoo().row + self.rng.random(matrix.nnz))
        arrays = matrix.data[order], matrix.indices[order], matrix.indptr
        return sp.csr_array(arrays, matrix.shape)

    @cached_property
    def shifted(self) -> Any:
        return self.matrix[np.roll(np.arange(self.matrix.shape[0]), 2 * BLOCK[0])]

    A = cached_property(lambda self: self.stored(self.matrix))
    B = cached_property(lambda self: self.stored(self.shifted))
    M = cached_property(lambda self: self.stored(self.shifted).astype(np.bool_))
    T = cached_property(lambda self: self.stored(self.shifted.T.tocsr()))
    C = cached_property(lambda self: self.stored(self.matrix.T.tocsr()))
    x = cached_property(lambda self: self.numbers(self.matrix.shape[1]))
    y = cached_property(lambda self: self.numbers(self.matrix.shape[0]))
    X = cached_property(lambda self: self.numbers(self.matrix.shape[1], WIDTH))
    Y = cached_property(lambda self: self.numbers(self.matrix.shape[0], WIDTH))
    X_by_columns = cached_property(lambda self: np.asfortranarray(self.X))
    Y_by_columns = cached_property(lambda self: np.asfortranarray(self.Y))
    median = 5

    def multiplications(self) -> float:
        return float(np.square(np.bincount(self.A.tocoo().col), dtype=np.float64).sum())


@dataclass(frozen=True)
class Cell:
    operation: str
    format: str
    function: Callable[..., Any]
    ours: tuple[Any, ...]
    theirs: tuple[Any, ...]


def cells(matrix: Any, is_wanted: Callable[[str], Any] = bool) -> Iterator[Cell]:
    """`is_wanted` is asked about each OPERATION/FORMAT."""
    matrix = padded(matrix)
    for name, column in COLUMNS.items():
        operands = Operands(matrix, column)
        optimized = None
        for operation, function in OPERATIONS.items():
            if not (applies(operation, column) and is_wanted(f"{operation}/{name}")):
                continue
            if operation == "spgemm" and operands.multiplications() > MAX_MULTIPLICATIONS:
                continue
            code = function.__code__
            ours = theirs = tuple(
                getattr(operands, a) for a in code.co_varnames[: code.co_argcount]
            )
            if column.format == "optimized":
                optimized = optimized or spardial.optimize(operands.A)
                ours = optimized, *theirs[1:]
            yield Cell(operation, name, function, ours, theirs)
