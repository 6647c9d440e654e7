"""The tracers, which a function receives in place of its arrays while it is traced.

Every operation happens twice. On small examples, SciPy or NumPy itself decides the result's class,
format and dtype, or refuses. On nodes, it is added to the graph.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from numpy.lib.array_utils import normalize_axis_tuple

from . import _lowering
from . import expression as ex
from ._callers import asking_package
from ._core import Node
from ._operands import example_of
from ._recording import Recording
from ._ufuncs import FORMULAS

Block = tuple[int, int]

_OPERATORS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.power: operator.pow,
    np.matmul: operator.matmul,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
}

#: NumPy's functions on traced values. `_functions` fills it.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}


class NeedsValues(BaseException):
    """The trace depends on the values of these arguments. The traced function must not catch it."""

    def __init__(self, positions: frozenset[int]) -> None:
        self.positions = positions


def as_argument(recording: Recording, value: Any, position: int) -> Traced:
    traced = _in_memory(recording, recording.add(value), value)
    if np.isscalar(value):
        traced.numbers = frozenset([position])
    return traced


def _in_memory(recording: Recording, argument: Node, value: Any) -> Traced:
    traced = Traced(recording, argument, example_of(value), argument.type.block)
    traced.is_shared = True
    return traced


def as_operand(recording: Recording, value: Any) -> Any:
    """Returns a Traced, or a constant number."""
    if isinstance(value, Traced):
        if value.recording is not recording:
            raise TypeError("spardial_jit: a traced value has escaped from another call")
        return value
    if isinstance(value, int | float | complex | np.number | np.bool_):
        return value
    return _in_memory(recording, *recording.capture(value))


def operands_of(*values: Any) -> list[Any]:
    recording = next(value.recording for value in values if isinstance(value, Traced))
    return [as_operand(recording, value) for value in values]


def examples_of(operands: Sequence[Any]) -> list[Any]:
    return [a.example if isinstance(a, Traced) else a for a in operands]


def nodes_of(operands: Sequence[Any]) -> list[Any]:
    return [a.node if isinstance(a, Traced) else a for a in operands]


def on_examples(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    with np.errstate(all="ignore"):
        return function(*examples_of(operands))


def dtype_of(example: Any) -> str:
    return str((example.dtype if hasattr(example, "dtype") else np.dtype(type(example))).name)


def result_of(
    operands: Sequence[Any], value: Node, example: Any, block: Block | None = None
) -> Traced:
    """Gives the value the example's rank, dtype and sparseness."""
    traced = [a for a in operands if isinstance(a, Traced)]
    long = [extent for extent in value.shape if extent != 1]
    sides = np.shape(example)
    if len(long) != sum(side != 1 for side in sides):
        raise TypeError(f"spardial_jit cannot give a result of shape {value.shape} SciPy's shape")
    value = _lowering.reshaped(value, [1 if side == 1 else long.pop(0) for side in sides])
    value = _lowering.converted(value, dtype_of(example))
    if value.sparse != sp.issparse(example):
        value = ex.stored(value, "dense" if value.sparse else "csr" if len(sides) == 2 else "coo")
    if getattr(example, "format", "") != "bsr":
        block = 1, 1
    block = block or next(a.block for a in traced if a.is_sparse)
    result = Traced(traced[0].recording, value, example_of(example), block)
    if all(a.numbers for a in traced):
        result.numbers = frozenset().union(*(a.numbers for a in traced))
    return result


def _is_number(operand: Any) -> bool:
    return not isinstance(operand, Traced) or operand.ndim == 0


def elementwise(ufunc: np.ufunc, spelling: Callable[..., Any], *values: Any) -> Traced:
    """`spelling` is the operator or method by which the function asked for `ufunc`."""
    operands = operands_of(*values)
    is_scaling = ufunc in (np.multiply, np.divide)
    if not is_scaling and any(map(sp.issparse, examples_of(operands))):
        # Whether absent entries stay absent depends on the number.
        for a in operands:
            if isinstance(a, Traced) and a.ndim == 0:
                a.need_value(f"{ufunc.__name__} with a sparse array")
    example = on_examples(spelling, operands)
    dtype = dtype_of(example)
    if dtype == "bool" or ufunc is np.absolute:
        dtype = np.result_type(*(getattr(a, "dtype", a) for a in examples_of(operands))).name
        # NumPy compares with a Python integer exactly, however narrow the array's type.
        if np.dtype(dtype).kind in "iu" and any(type(a) is int for a in operands):
            limits = np.iinfo(dtype)
            if not all(limits.min <= a <= limits.max for a in operands if type(a) is int):
                dtype = np.promote_types(dtype, np.int64).name
    return result_of(operands, _lowering.elementwise(ufunc, nodes_of(operands), dtype), example)


def matmul(spelling: Callable[[Any, Any], Any], left: Any, right: Any) -> Traced:
    a, b = operands = operands_of(left, right)
    example = on_examples(spelling, operands)
    value = _lowering.matmul(a.node, b.node, dtype_of(example))
    return result_of(operands, value, example, (a.block[0], b.block[1]))


def _is_matrix_class(example: Any) -> bool:
    return isinstance(example, sp.spmatrix | np.matrix)


def _star(left: Any, right: Any) -> Traced:
    """A matrix product for the matrix classes, where a sparse operand's class decides."""
    a, b = operands_of(left, right)
    examples = examples_of([a, b])
    deciding = [example for example in examples if sp.issparse(example)][:1] or examples
    if _is_number(a) or _is_number(b) or not any(map(_is_matrix_class, deciding)):
        return elementwise(np.multiply, operator.mul, a, b)
    if b.ndim == 1 and not (a.is_sparse or b.is_sparse):
        b = b[None, :]
    return matmul(operator.mul, a, b)


def _double_star(left: Any, right: Any) -> Traced:
    base, exponent = operands_of(left, right)
    if not (isinstance(base, Traced) and _is_matrix_class(base.example)):
        return elementwise(np.power, operator.pow, base, exponent)
    count = operator.index(exponent)
    if count < 1:
        raise TypeError("spardial_jit takes a matrix only to a positive power")
    power = base
    for _ in range(count - 1):
        power = power @ base
    return result_of([base], power.node, base.example**count, power.block)


def dot(left: Any, right: Any, spelling: Callable[[Any, Any], Any] = np.dot) -> Traced:
    a, b = operands_of(left, right)
    if _is_number(a) or _is_number(b):
        return elementwise(np.multiply, spelling, a, b)
    return matmul(spelling, a, b)


def _operator(function: Callable[[Any, Any], Traced]) -> tuple[Any, Any, Any]:
    """The plain, the reflected and the in-place method."""

    def in_place(self: Traced, other: Any) -> Traced:
        result = function(self, other)
        # SciPy changes a sparse array in place only to scale it.
        scales = _is_number(as_operand(self.recording, other)) and function in _SCALINGS
        if not (isinstance(self.example, np.ndarray) or (self.is_sparse and scales)):
            return result
        if self.is_shared:
            raise TypeError("spardial_jit cannot change an argument or a view; write x = x + y")
        if result.shape != self.shape or not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(f"cannot write a result of {result!r} into {self!r}")
        self.node = _lowering.converted(result.node, self.dtype.name)
        return self

    return lambda a, b: function(a, b), lambda a, b: function(b, a), in_place


def _binary(ufunc: np.ufunc) -> Callable[[Any, Any], Traced]:
    return lambda a, b: elementwise(ufunc, _OPERATORS[ufunc], a, b)


def _logical(ufunc: np.ufunc, spelling: Callable[..., Any]) -> Callable[..., Traced]:
    def method(*values: Any) -> Traced:
        if dtype_of(on_examples(spelling, operands_of(*values))) != "bool":
            raise TypeError("spardial_jit supports &, | and ~ only for booleans")
        return elementwise(ufunc, spelling, *values)

    return method


def _method(ufunc: np.ufunc, name: str) -> Callable[..., Traced]:
    def spelling(example: Any, *others: Any) -> Any:
        return getattr(example, name)(*others)

    return lambda self, *others: elementwise(ufunc, spelling, self, *others)


def _reduction(name: str) -> Callable[..., Traced]:
    def method(self: Traced, axis: Any = None, **options: Any) -> Traced:
        if unknown := options.keys() - {"dtype", "keepdims"}:
            raise TypeError(f"spardial_jit does not support {name} with {', '.join(unknown)}")
        example = getattr(self.example, name)(axis, **options)
        is_whole = axis is None or self.ndim == 0
        axes = range(self.ndim) if is_whole else normalize_axis_tuple(axis, self.ndim)
        return result_of(
            [self], _lowering.reduction(name, self.node, axes, dtype_of(example)), example
        )

    return method


def _conversion(name: str) -> Callable[..., Traced]:
    def method(self: Traced, *arguments: Any, **options: Any) -> Traced:
        if options.keys() - {"copy", "order", "casting", "dtype", "format"}:
            raise TypeError(f"spardial_jit does not support {name} with {', '.join(options)}")
        example = getattr(self.example, name)(*arguments, **options)
        if sp.issparse(example) and example.format not in (self.format, "csr", "csc", "coo"):
            raise TypeError(f"spardial_jit cannot convert to the format {example.format}")
        return self if example is self.example else result_of([self], self.node, example)

    return method


def _to_bsr(self: Traced, blocksize: Block | None = None, copy: bool = False) -> Traced:
    if blocksize is None and self.format != "bsr":
        raise TypeError("spardial_jit needs the blocksize of tobsr, which SciPy takes from values")
    rows, cols = map(operator.index, blocksize or self.block)
    if self.format == "bsr" and (rows, cols) == self.block and not copy:
        return self
    if self.ndim == 2 and (min(rows, cols) < 1 or self.shape[0] % rows or self.shape[1] % cols):
        raise ValueError(f"invalid blocksize {blocksize}")
    return result_of([self], self.node, self.example.tobsr((1, 1)), (rows, cols))


# A function may ask hasattr to tell the two kinds of array apart.
_SPARSE_METHODS = {
    **{name: _conversion(name) for name in ("tocsr", "tocsc", "tocoo", "asformat")},
    "tobsr": _to_bsr,
    **{name: _conversion(name) for name in ("toarray", "todense")},
    **{
        name: _method(getattr(np, name), name)
        for name in "multiply power maximum minimum sqrt sign expm1 log1p sin tan tanh".split()
    },
}

_slash = _binary(np.divide)
_SCALINGS = _star, _slash


class Traced:
    def __init__(self, recording: Recording, node: Node, example: Any, block: Block) -> None:
        self.recording = recording
        self.node = node
        self.example = example
        self.block = block
        #: The positions of the arguments that it comes from, if all of those are numbers.
        self.numbers: frozenset[int] = frozenset()
        #: Whether NumPy would share its memory with another array.
        self.is_shared = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.node.dtype)

    @property
    def is_sparse(self) -> bool:
        return self.node.sparse

    @property
    def format(self) -> str:
        return str(self.example.format)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Answers isinstance and issparse, but tells the libraries' own code the truth."""
        return Traced if asking_package() in ("numpy", "scipy", "spardial") else type(self.example)

    def __len__(self) -> int:
        len(self.example)
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<traced {type(self.example).__name__} of {self.dtype}, shape {self.shape}>"

    def __getattr__(self, name: str) -> Any:
        if name == "size" and not self.is_sparse:
            return math.prod(self.shape)
        if name in _SPARSE_METHODS:
            getattr(self.example, name)
            return functools.partial(_SPARSE_METHODS[name], self)
        raise AttributeError(f"spardial_jit does not support .{name}")

    def need_value(self, purpose: str = "a condition or a Python number") -> NoReturn:
        if self.numbers:
            raise NeedsValues(self.numbers)
        raise TypeError(f"spardial_jit: {purpose} needs a value, but {self!r} has none yet")

    __bool__ = __int__ = __index__ = __float__ = __complex__ = need_value

    __add__, __radd__, __iadd__ = _operator(_binary(np.add))
    __sub__, __rsub__, __isub__ = _operator(_binary(np.subtract))
    __mul__, __rmul__, __imul__ = _operator(_star)
    __truediv__, __rtruediv__, __itruediv__ = _operator(_slash)
    __pow__, __rpow__, __ipow__ = _operator(_double_star)
    __matmul__, __rmatmul__, __imatmul__ = _operator(lambda a, b: matmul(operator.matmul, a, b))
    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __eq__, __ne__ = _binary(np.equal), _binary(np.not_equal)  # type: ignore[assignment]
    __neg__, __pos__ = _method(np.negative, "__neg__"), _method(np.positive, "__pos__")
    __and__ = __rand__ = _logical(np.logical_and, operator.and_)
    __or__ = __ror__ = _logical(np.logical_or, operator.or_)
    __invert__ = _logical(np.logical_not, operator.invert)
    __abs__ = _method(np.absolute, "__abs__")

    conj = conjugate = _method(np.conjugate, "conjugate")
    sum, mean, max, min = map(_reduction, ("sum", "mean", "max", "min"))
    astype, copy = _conversion("astype"), _conversion("copy")

    def dot(self, other: Any) -> Traced:
        return dot(self, other, lambda a, b: a.dot(b))

    def diagonal(self) -> Traced:
        return result_of([self], ex.diagonal(self.node), self.example.diagonal())

    def trace(self) -> Traced:
        return result_of([self], self.diagonal().sum().node, self.example.trace())

    def _view(self, value: Node, example: Any, block: Block | None = None) -> Traced:
        view = result_of([self], value, example, block)
        self.is_shared = view.is_shared = True
        return view

    @property
    def real(self) -> Traced:
        is_complex = self.dtype.kind == "c"
        value = ex.map(_lowering.real, self.node) if is_complex else self.node
        return self._view(value, self.example.real)

    @property
    def imag(self) -> Traced:
        is_complex = self.dtype.kind == "c"
        value = ex.map(lambda v: ex.call("imag", v) if is_complex else 0, self.node)
        return self._view(value, self.example.imag)

    def transpose(self, *order: Any, axes: Any = None) -> Traced:
        axes = order or ((axes,) if axes is not None else ())
        example = self.example.transpose(*axes)
        axes = axes[0] if len(axes) == 1 else axes
        axes = normalize_axis_tuple(axes, self.ndim) if axes else range(self.ndim)[::-1]
        return self._view(_lowering.permuted(self.node, axes), example, self.block[::-1])

    T = property(transpose)

    def _reshaped(self, shape: Sequence[int], example: Any) -> Traced:
        if self.is_sparse:
            raise TypeError("spardial_jit cannot reshape or index a sparse array")
        return self._view(_lowering.reshaped(self.node, shape), example)

    def reshape(self, *shape: Any) -> Traced:
        sides = np.broadcast_to(False, self.shape).reshape(*shape).shape
        _lowering.reshaped(self.node, sides)
        return self._reshaped(sides, self.example.reshape(np.minimum(sides, 2).astype(int)))

    def ravel(self) -> Traced:
        return self._reshaped([math.prod(self.shape)], self.example.ravel())

    def flatten(self) -> Traced:
        flat: Traced = self.copy().ravel()
        flat.is_shared = False
        return flat

    def squeeze(self, axis: Any = None) -> Traced:
        sides = np.broadcast_to(False, self.shape).squeeze(axis).shape
        return self._reshaped(sides, self.example.squeeze(axis))

    @property
    def A(self) -> Traced:
        return self._reshaped(self.shape, np.asarray(self.example))

    @property
    def A1(self) -> Traced:
        return self.A.ravel()

    def __getitem__(self, key: Any) -> Traced:
        parts = key if isinstance(key, tuple) else (key,)
        if not all(p is None or p is ... or (type(p) is slice and p == slice(None)) for p in parts):
            raise TypeError("spardial_jit indexes only with :, ... and None")
        return self._reshaped(np.broadcast_to(False, self.shape)[key].shape, self.example[key])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        if asking_package() != "scipy":
            raise TypeError(
                "spardial_jit: np.asarray and its kin need values, but a traced array has none; "
                "use its .A, .A1 or .ravel(), and pass arrays whose methods take it as arguments"
            )
        # SciPy's operators defer to an operand that converts to an array of one object.
        box = np.empty((), object)
        box[()] = self
        return box

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Any, **options: Any) -> Any:
        if method != "__call__" or options or not (ufunc in FORMULAS or ufunc is np.matmul):
            name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
            detail = f" with {', '.join(options)}" if options else ""
            detail += "; write x = x + y, or begin with np.zeros_like" if "out" in options else ""
            raise TypeError(f"spardial_jit does not support the ufunc {name}{detail}")
        operands = operands_of(*values)
        # NumPy applies a ufunc to a sparse array by way of its operators and methods.
        has_sparse = any(map(sp.issparse, examples_of(operands)))
        if has_sparse and ufunc is np.square:
            return _star(self, self)
        if has_sparse and ufunc in (np.multiply, np.power):
            return (_star if ufunc is np.multiply else _double_star)(*operands)
        spelling = _OPERATORS.get(ufunc, ufunc) if has_sparse else ufunc
        if ufunc is np.matmul:
            return matmul(spelling, *operands)
        return elementwise(ufunc, spelling, *operands)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise TypeError(
                f"spardial_jit does not support {function.__module__}.{function.__name__}"
            )
        return FUNCTIONS[function](*arguments, **options)
