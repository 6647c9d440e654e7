"""Spells the operations of the C++ library, which mean what they do there (docs/expressions.md).
Not part of the stable interface.

Each function adds nodes to the graph of its operands. The library's table of operations checks
their shapes and infers their types. A number is a Python number, which takes the precision of what
it stands beside; a NumPy scalar, which keeps its own; or a node of rank 0.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from . import _core
from ._core import Graph, Node, ShapeError, Type, promote

Number: TypeAlias = complex | np.generic | Node
#: Gives the node of a range of some length, where that is to be an argument and no constant.
Ranges: TypeAlias = Callable[[int], Node]


def graph_of(values: Iterable[object]) -> Graph:
    """The graph of the first node or symbol among the values."""
    for value in values:
        if isinstance(value, Node | Symbol):
            return (value.node if isinstance(value, Symbol) else value).graph
    raise TypeError("an operation needs an operand that is no constant")


def _apply(operation: str, *inputs: Node, function: str = "add") -> Node:
    return inputs[0].graph.add(operation, inputs, function)


def _require_order(operation: str, dtype: str) -> None:
    if dtype.startswith("complex"):
        raise TypeError(f"{operation}: complex numbers have no order")


def is_in_memory(value: Node) -> bool:
    return any(value.is_operation(name) for name in ("operand", "materialize", "view"))


def number(graph: Graph, value: Number, beside: str = "float64") -> Node:
    """A node of rank 0, in the type that the value takes beside elements of the dtype `beside`."""
    if isinstance(value, Node):
        if value.shape != ():
            raise ShapeError(f"number: a number has no dimensions, but got {value.shape}")
        return value
    if isinstance(value, np.generic):
        return graph.constant(_core.dense(np.array(value)))
    dtype = promote(beside, "int32")
    if isinstance(value, int) and "int" in dtype:
        dtype = dtype if -(2**31) <= value < 2**31 else promote(dtype, "int64")
    else:
        floating = _core.result_type("exp", dtype, dtype)
        dtype = promote(_core.result_type("abs", floating, "bool"), "float32")
    dtype = promote(dtype, "complex64") if isinstance(value, complex) else dtype
    return graph.constant(_core.dense(np.array(value, dtype)))


def stored(
    value: Node,
    format: str | None = None,
    *,
    dtype: str | None = None,
    index: str | None = None,
    block: tuple[int, int] = (1, 1),
) -> Node:
    """Converts the value to a dtype, and to "dense", "csr", "csc", "coo", "bsr" or "bsc". The
    default is dense, csr for a sparse matrix, or coo. A sparse format drops a dense value's
    zeros."""
    dtype = dtype or value.dtype
    if value.dtype.startswith("complex") and not dtype.startswith("complex"):
        raise TypeError(f"assignment: a complex result needs a complex destination, not {dtype}")
    format = format or ("dense" if not value.sparse else "csr" if len(value.shape) == 2 else "coo")
    type = Type(format, dtype, value.shape, index or value.index, block)
    return value.graph.materialize(value, type)


def view(
    value: Node, shape: Sequence[int], axes: Sequence[int], ranges: Ranges | None = None
) -> Node:
    """A dense value with other strides. Dimension k is the value's dimension `axes[k]`, or with -1
    repeats the value `shape[k]` times. A dimension that is left out must have extent 1."""
    graph = value.graph
    selectors = [
        (ranges or graph.range)(extent) if axis < 0 else graph.placeholder(axis)
        for extent, axis in zip(shape, axes, strict=True)
    ]
    return _apply("view", stored(value, "dense") if value.sparse else value, *selectors)


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """NumPy's rule, also for shapes that have more elements than a dense array could."""
    extents = []
    for sides in itertools.zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1):
        if len(long := set(sides) - {1}) > 1:
            listed = " and ".join(str(tuple(shape)) for shape in shapes)
            raise ShapeError(f"the shapes {listed} cannot be broadcast together")
        extents.append(long.pop() if long else 1)
    return tuple(extents[::-1])


def broadcast(value: Node, shape: Sequence[int], ranges: Ranges | None = None) -> Node:
    """Follows NumPy's broadcast_to. The result is dense if the shape changes."""
    if value.shape == tuple(shape):
        return value
    added = len(shape) - len(value.shape)
    if added < 0 or any(a not in (1, b) for a, b in zip(value.shape, shape[added:], strict=True)):
        raise ShapeError(f"the shape {value.shape} cannot be broadcast to {tuple(shape)}")
    kept = [k if extent == shape[added + k] else -1 for k, extent in enumerate(value.shape)]
    return view(value, shape, [-1] * added + kept, ranges)


def product(left: Node, right: Node) -> Node:
    return _apply("product", left, right)


def transpose(matrix: Node) -> Node:
    return matrix.inputs[0] if matrix.is_operation("transpose") else _apply("transpose", matrix)


def add(left: Node, right: Node) -> Node:
    """The sum, on the union of the patterns. A dense vector beside a matrix joins every row."""
    return _apply("add", left, right)


def subtract(left: Node, right: Node) -> Node:
    return _apply("subtract", left, right)


def negate(value: Node) -> Node:
    return _apply("negate", value)


def scale(value: Node, factor: Number) -> Node:
    return _apply("scale", value, number(value.graph, factor, value.dtype))


def divide(value: Node, divisor: Number) -> Node:
    return _apply("divide", value, number(value.graph, divisor, value.dtype))


def hadamard(left: Node, right: Node) -> Node:
    return _apply("hadamard", left, right)


def mask(pattern: Node, value: Node) -> Node:
    """The value where the sparse pattern stores an entry."""
    return _apply("mask", pattern, value)


def mask_complement(pattern: Node, value: Node) -> Node:
    return _apply("mask_complement", pattern, value)


def scale_rows(matrix: Node, factors: Node) -> Node:
    return _apply("scale_rows", matrix, factors)


def scale_cols(matrix: Node, factors: Node) -> Node:
    return _apply("scale_cols", matrix, factors)


def sddmm(sample: Node, left: Node, right: Node) -> Node:
    """P(i,j) = S(i,j) * sum_k U(i,k) * V(j,k), on the pattern of S."""
    if not sample.sparse or left.sparse or right.sparse:
        raise TypeError("sddmm: it takes a sparse matrix and two dense matrices")
    return _apply("sddmm", sample, left, right)


def einsum(subscripts: str, *values: Node) -> Node:
    """The result is sparse if sparse operands have all of its indices, and either it has two or
    more or all operands are sparse. `stored` in a sparse format keeps each position with a term."""
    return _apply("einsum", graph_of(values).constant(_core.text(subscripts)), *values)


def _reduce(operation: str, value: Node, function: str) -> Node:
    if function not in ("add", "max", "min"):
        raise ValueError(f'{operation}: the function is "add", "max" or "min", not "{function}"')
    if function != "add":
        _require_order(operation, value.dtype)
    return _apply(operation, value, function=function)


def reduce_rows(matrix: Node, function: str = "add") -> Node:
    """A vector with each row's "add", "max" or "min" over its stored entries, or 0 if none."""
    return _reduce("reduce_rows", matrix, function)


def reduce_cols(matrix: Node, function: str = "add") -> Node:
    return _reduce("reduce_cols", matrix, function)


def reduce_all(value: Node, function: str = "add") -> Node:
    return _reduce("reduce_all", value, function)


def dot(left: Node, right: Node) -> Node:
    """The sum of conj(left) * right."""
    return _apply("dot", left, right)


def norm(value: Node) -> Node:
    return _apply("norm", value)


def diagonal(matrix: Node) -> Node:
    return _apply("diagonal", matrix)


def diagonal_matrix(vector: Node) -> Node:
    return _apply("diagonal_matrix", vector)


def with_diagonal(matrix: Node, diagonal: Node) -> Node:
    return _apply("with_diagonal", matrix, diagonal)


def sliced(value: Node, *selectors: Node | None) -> Node:
    """A selector is a range, a vector of indices, or None for the whole dimension."""
    whole = value.graph.add("all", [], "add")
    return _apply("slice", value, *(selector or whole for selector in selectors))


def stack(kind: str, blocks: Sequence[Node]) -> Node:
    """`kind` is "hstack", "vstack" or "block_diagonal"."""
    return _apply(kind, *blocks)


def zeros(rows: Node, cols: Node) -> Node:
    """Its extents are those of two ranges."""
    return _apply("zeros", rows, cols)


def kron(left: Node, right: Node) -> Node:
    return _apply("kron", left, right)


def count(matrix: Node, axis: int) -> Node:
    """How many entries are stored along the axis."""
    return _apply("row_count" if axis == 1 else "col_count", matrix)


def argmax(matrix: Node, axis: int) -> Node:
    """The first place of the greatest stored value along the axis, or -1."""
    return _apply("row_argmax" if axis == 1 else "col_argmax", matrix)


def row_top_k(matrix: Node, k: Node) -> Node:
    """`k` is a range of that length."""
    _require_order("top_k", matrix.dtype)
    return _apply("row_top_k", matrix, k)


def triu(matrix: Node, first_diagonal: int = 0) -> Node:
    return _apply("upper_triangle", matrix, number(matrix.graph, np.int64(first_diagonal)))


def tril(matrix: Node, first_diagonal: int = 0) -> Node:
    return _apply("lower_triangle", matrix, number(matrix.graph, np.int64(first_diagonal)))


def prune(value: Node, tolerance: float = 0.0) -> Node:
    if not value.sparse:
        raise TypeError("prune: it takes a sparse tensor")
    return _apply("prune", value, number(value.graph, np.float64(tolerance)))


def row_softmax(matrix: Node) -> Node:
    _require_order("row_softmax", matrix.dtype)
    return _apply("row_softmax", matrix)


def _binary(function: str, swapped: bool = False) -> Callable[[Symbol, Scalar], Symbol]:
    return lambda a, b: call(function, b, a) if swapped else call(function, a, b)


class Symbol:
    """A value inside a formula. It has `+ - * / **`, `< <= > >=`, `&` and `|`; see `call`."""

    __array_ufunc__ = None

    def __init__(self, node: Node, dtype: str) -> None:
        self.node = node
        #: Python numbers beside the symbol take their type from this. The graph types a formula
        #: only once it is applied to tensors.
        self.dtype = dtype

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", True)
    __lt__, __gt__ = _binary("less"), _binary("less", True)
    __le__, __ge__ = _binary("less_equal"), _binary("less_equal", True)
    __and__, __or__ = _binary("logical_and"), _binary("logical_or")

    def __neg__(self) -> Symbol:
        return call("negate", self)

    def __bool__(self) -> bool:
        raise TypeError('a formula cannot branch on its inputs; use select, and call("equal", ...)')


Scalar: TypeAlias = Symbol | Number

_UNARY = {"negate", "sqrt", "exp", "log", "tanh", "sin", "cos", "abs", "real", "imag", "conj"}


def _as_symbol(graph: Graph, value: Scalar, beside: str) -> Symbol:
    if isinstance(value, Symbol):
        return value
    node = number(graph, value, beside)
    return Symbol(node, node.dtype)


def call(function: str, *inputs: Scalar) -> Symbol:
    """The functions of one input are negate, sqrt, exp, log, tanh, sin, cos, abs, real, imag and
    conj. Those of two are add, subtract, multiply, divide, min, max, pow, less, less_equal, equal,
    not_equal, logical_and and logical_or. select takes three."""
    arity = 1 if function in _UNARY else 3 if function == "select" else 2
    if len(inputs) != arity:
        raise TypeError(f"{function}: it takes {arity} inputs, not {len(inputs)}")
    graph = graph_of(inputs)
    typed = [value.dtype for value in inputs[-2:] if isinstance(value, Symbol)]
    default = "float64" if any(isinstance(value, float) for value in inputs) else "int32"
    terms = [_as_symbol(graph, value, typed[0] if typed else default) for value in inputs]
    dtypes = terms[-2:][0].dtype, terms[-1].dtype
    if function in ("min", "max", "less", "less_equal"):
        _require_order(function, promote(*dtypes))
    node = graph.add("function", [term.node for term in terms], function)
    return Symbol(node, _core.result_type(function, *dtypes))


def select(condition: Scalar, then: Scalar, otherwise: Scalar) -> Symbol:
    """Both alternatives are computed."""
    return call("select", condition, then, otherwise)


def _formula(graph: Graph, function: Callable[..., Scalar], *dtypes: str) -> Symbol:
    inputs = [Symbol(graph.placeholder(k), dtype) for k, dtype in enumerate(dtypes)]
    return _as_symbol(graph, function(*inputs), dtypes[0])


def map(function: Callable[..., Scalar], *values: Node) -> Node:
    """Calls `function` once, with a Symbol for each tensor. They have one shape, and the formula
    applies wherever all store an entry. Its numbers are arguments of the kernel."""
    formula = _formula(graph_of(values), function, *(value.dtype for value in values))
    return _apply("map", *values, formula.node)


def map_indexed(subscripts: str, function: Callable[..., Scalar], *values: Node) -> Node:
    """A `map` that broadcasts, as in "ij,i,j->ij". The result has every index."""
    formula = _formula(graph_of(values), function, *(value.dtype for value in values)).node
    if not (formula.is_operation("function") or formula.is_operation("placeholder")):
        raise TypeError("map_indexed: the function must depend on its inputs")
    return einsum(subscripts, *values, formula)


def reduce(
    value: Node,
    kept: int,
    combine: Callable[[Symbol, Symbol], Scalar] | None = None,
    identity: float = 0,
) -> Node:
    """The dense sum, or other reduction, of the entries over all but the first `kept` axes."""
    graph, monoid = value.graph, []
    if combine is not None:
        start = number(graph, np.dtype(value.dtype).type(identity))
        monoid = [_formula(graph, combine, value.dtype, value.dtype).node, start]
    return graph.add("reduce", [value, *monoid], "add", kept)


def semiring_product(
    left: Node,
    right: Node,
    add: Callable[[Symbol, Symbol], Scalar],
    multiply: Callable[[Symbol, Symbol], Scalar],
    identity: float,
) -> Node:
    graph = left.graph
    term = _formula(graph, multiply, left.dtype, right.dtype)
    computed = "float32" if term.dtype.endswith("float16") else term.dtype
    start = number(graph, np.dtype(computed).type(identity))
    total = _formula(graph, add, computed, computed)
    return _apply("semiring_product", left, right, total.node, term.node, start)
