"""Finds the rule for an operation, from its kind and its inputs."""

import operator
import types
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._operands import source_of
from ..fallback import is_python_call, receiver_of
from ..operation import Operation
from ..tracer import Tracer
from ..values import Array, Declined, Items, Known, Method, NeedsValue, Value, is_number, is_sparse
from . import dense, entries, harmless, indexing, products
from .tables import DENSE_METHODS, FUNCTIONS, PROPERTIES, SPARSE_METHODS, Rule

_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power}
_COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_LOGIC = {"&": np.logical_and, "|": np.logical_or, "^": np.logical_xor, "~": np.logical_not}
_UNARY = {"-": np.negative, "+": np.positive}
_OPERATORS = {
    id(getattr(operator, name)): symbol
    for name, symbol in zip(
        "add sub mul truediv pow matmul lt gt".split(), "+ - * / ** @ < >".split(), strict=True
    )
}


def _logic(tracer: Tracer, symbol: str, values: list[Value]) -> Array:
    operands = dense.dense_operands(tracer, values)
    if any(
        (a.dtype if isinstance(a, Array) else type(a.value)) != np.dtype(bool) for a in operands
    ):
        raise Declined("kernels have it only for booleans")
    return dense.elementwise(tracer, _LOGIC[symbol], *values)


def _binary(tracer: Tracer, symbol: str, left: Value, right: Value) -> Array:
    if symbol == "@":
        return products.matmul(tracer, left, right)
    if symbol == "*":
        return products.star(tracer, left, right)
    if symbol in _LOGIC:
        return _logic(tracer, symbol, [left, right])
    if not (ufunc := _ARITHMETIC.get(symbol) or _COMPARISONS.get(symbol)):
        raise Declined("it has no kernel")
    if symbol in "+-":
        tracer.meet(left, right)
    a, b = tracer.operand(left), tracer.operand(right)
    if symbol == "**" and isinstance(a, Array) and a.is_matrix_class:
        return products.matrix_power(tracer, a, right)
    if not (is_sparse(a) or is_sparse(b)):
        return dense.elementwise(tracer, ufunc, left, right)
    if symbol in _COMPARISONS:
        return entries.compare(tracer, ufunc, left, right)
    if symbol in "+-":
        return entries.add(tracer, ufunc, left, right)
    return (entries.divide if symbol == "/" else entries.power)(tracer, left, right)


def _in_place(tracer: Tracer, symbol: str, left: Value, right: Value) -> Array:
    tracer.meet(left, right)
    a = tracer.operand(left)
    if not isinstance(a, Array) or a.ndim == 0:
        return _binary(tracer, symbol, left, right)
    b = tracer.operand(right)
    if a.is_sparse:
        # SciPy changes a sparse array in place only to scale it.
        if symbol in ("*", "/") and is_number(b):
            return indexing.scale_in_place(tracer, symbol, a, b)
        return _binary(tracer, symbol, left, right)
    if symbol not in _ARITHMETIC or (a.is_matrix_class and "*" in symbol):
        raise Declined("it has no kernel")
    return dense.in_place(tracer, _ARITHMETIC[symbol], left, left, right)


def _ufunc(tracer: Tracer, ufunc: np.ufunc, *values: Value, out: Value | None = None) -> Array:
    if ufunc is np.matmul and not out:
        return products.dot(tracer, *values)
    if len(values) != ufunc.nin:
        raise Declined("no kernel takes these arguments")
    if out:
        return dense.in_place(tracer, ufunc, out, *values)
    if ufunc.nin == 1 and is_sparse(tracer.operand(values[0])):
        # NumPy turns to a sparse array's method of that name.
        if ufunc.__name__ in (*entries.UFUNC_METHODS, "absolute", "negative", "conjugate"):
            return entries.apply(tracer, ufunc, values[0])
    return dense.elementwise(tracer, ufunc, *values)


def _method_of(array: Array, name: str) -> Rule:
    if not hasattr(array.example, name):
        raise AttributeError(name)
    if rule := (SPARSE_METHODS if array.is_sparse else DENSE_METHODS).get(name):
        return rule
    raise Declined("it has no kernel")


def _attribute(tracer: Tracer, name: str, owner: Value) -> Value:
    array = tracer.operand(owner)
    if not isinstance(array, Array):
        raise Declined("it has no kernel")
    if name == "shape":
        return tracer.derive(f"({'{}, ' * array.ndim})", *map(tracer.extent, array.shape))
    if name in ("dtype", "ndim", "format"):
        return tracer.bind(getattr(array.example, name))
    rule = _method_of(array, name)
    if name in PROPERTIES:
        return rule(tracer, owner)
    return Method(tracer.result_name, (tracer.operation, [array]), receiver=array, attribute=name)


def _as_method(tracer: Tracer, function: Value) -> Method | None:
    if not isinstance(function, Known):
        return function if isinstance(function, Method) else None
    if not source_of(receiver_of(function.value)):
        return None
    tracer.guard_type(function)
    name = function.value.__name__
    tracer.guard("{}.__name__ == {}", function, name)
    receiver = tracer.derive("{}.__self__", function)
    tracer.guard_type(receiver)
    is_sparse_method = source_of(receiver.value) != "dense"
    if name not in (SPARSE_METHODS if is_sparse_method else DENSE_METHODS) or name in PROPERTIES:
        raise Declined("it has no kernel")
    method = Method(function.name, receiver=receiver, attribute=name)
    tracer.stand_in(function, method)
    return method


def _call(tracer: Tracer, function: Value, inputs: list[Value]) -> Value:
    count = len(inputs) - len(tracer.operation.keywords)
    arguments, named = (
        inputs[:count],
        dict(zip(tracer.operation.keywords, inputs[count:], strict=True)),
    )
    if method := _as_method(tracer, function):
        tracer.meet(method.receiver, *arguments[:1])
        if method.attribute == "dot" and tracer.is_banded(method.receiver):
            return products.matmul(tracer, method.receiver, *arguments)
        array = tracer.operand(method.receiver)
        assert isinstance(array, Array)
        return _method_of(array, method.attribute)(tracer, method.receiver, *arguments, **named)
    if not isinstance(function, Known):
        raise Declined("it has no kernel")
    own = np.absolute if function.value is abs else function.value
    if not (isinstance(own, np.ufunc) or id(own) in FUNCTIONS or id(own) in _OPERATORS):
        raise Declined("it has no kernel")
    tracer.guard("{} is {}", function, function.value)
    tracer.stand_in(function, function.value)
    if id(own) in _OPERATORS:
        return _binary(tracer, _OPERATORS[id(own)], *arguments, **named)
    if isinstance(own, np.ufunc):
        return _ufunc(tracer, own, *arguments, **named)
    return FUNCTIONS[id(own)](tracer, *arguments, **named)


def apply(tracer: Tracer, position: int, namespace: dict[str, Any]) -> Value:
    inputs = tracer.begin(position)
    operation = tracer.operation
    known = [value for value in inputs if isinstance(value, Known)]
    if len(known) == len(inputs) and (done := harmless.carry_out(tracer, known, namespace)):
        return done
    match operation.kind:
        case "binary":
            return _binary(tracer, operation.name, *inputs)
        case "in_place":
            return _in_place(tracer, operation.name, *inputs)
        case "unary" if operation.name == "~":
            return _logic(tracer, "~", inputs)
        case "unary":
            return _ufunc(tracer, _UNARY[operation.name], *inputs)
        case "attribute":
            return _attribute(tracer, operation.name, *inputs)
        case "call":
            return _call(tracer, inputs[0], inputs[1:])
        case "item":
            return indexing.item(tracer, *inputs)
        case "set_item":
            return indexing.set_item(tracer, *inputs)
        case "tuple" | "list" | "slice":
            kind = {"tuple": tuple, "list": list, "slice": slice}[operation.kind]
            return Items(tracer.result_name, (operation, inputs), kind, inputs[kind is slice :])
    raise NeedsValue("it takes real objects")


def is_direct_call(tracer: Tracer) -> bool:
    """Whether the operation is a call of the library's own, whose errors are its result."""
    return tracer.operation.kind in ("call", "binary")


def _guard_kind(tracer: Tracer, known: Known) -> None:
    value = known.value
    tracer.guard_type(known)
    if source_of(value):
        tracer.guard("{0}.dtype == {1} and {0}.ndim == {2}", known, value.dtype, value.ndim)
        tracer.decide("{}({}.shape, default=0) > 1", min, known)


def guard_kinds(tracer: Tracer) -> list[Any]:
    """Returns a declined operation's inputs. Those of other kinds will be traced anew."""
    inputs = [value for value in tracer.inputs if isinstance(value, Known)]
    for known in inputs:
        _guard_kind(tracer, known)
    if tracer.operation.kind == "call":
        function = inputs[0]
        if source_of(receiver_of(function.value)):
            _guard_kind(tracer, tracer.derive("{}.__self__", function))
            tracer.guard("{}.__name__ == {}", function, function.value.__name__)
        elif type(function.value) in (types.FunctionType, types.MethodType):
            tracer.decide(is_python_call, function)
    return [known.value for known in inputs]


def guard_operands(tracer: Tracer) -> None:
    """For operations that NumPy or SciPy was preferred for."""
    for parameter in tracer.parameters:
        if parameter.array and parameter.array.known:
            _guard_kind(tracer, parameter.array.known)


def needs_scipy(operation: Operation, values: list[Any]) -> bool:
    """Whether an optimized matrix among the inputs has to be passed as a csr_array."""
    return operation.kind == "call" and (
        sp.issparse(receiver_of(values[0])) or id(values[0]) in FUNCTIONS
    )
