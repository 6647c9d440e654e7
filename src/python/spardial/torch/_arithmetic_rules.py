"""The element-wise operators."""

from collections.abc import Sequence
from typing import Any

from .. import expression as ex
from ._rules import (
    Operand,
    Unsupported,
    as_dtype,
    broadcast_shape,
    dense_if_broadcast,
    is_sparse_operand,
    promoted,
    require_shape,
    rule,
    sparse_type,
    tensors_among,
)
from ._types import TensorType
from ._values import (
    Formula,
    Pointwise,
    Union,
    Value,
    unchanged,
)


def pointwise(
    operands: Sequence[Operand],
    formula: Formula,
    *derivatives: Formula | None,
    floating: bool = False,
) -> Value:
    tensors = tensors_among(*operands)
    shape, dtype = broadcast_shape(tensors), promoted(*operands, floating=floating)
    if floating or all(tensor.type.dtype != dtype for tensor in tensors):
        tensors = [as_dtype(tensor, dtype) for tensor in tensors]
    had_sparse = any(tensor.type.sparse for tensor in tensors)
    tensors = [dense_if_broadcast(tensor, shape) for tensor in tensors]
    sparse = [tensor for tensor in tensors if tensor.type.sparse]
    if had_sparse and not sparse:
        raise Unsupported("where it would broadcast the sparse tensor")
    type = sparse_type(shape, dtype, sparse) if sparse else TensorType(shape, dtype)
    return Pointwise(type, tuple(tensors), formula, derivatives)


def _real_pointwise(input: Value, formula: Formula, derivative: Formula) -> Value:
    if input.type.dtype.is_complex:
        raise Unsupported("on complex numbers")
    return pointwise([input], formula, derivative)


def _require_dense(operand: Operand) -> None:
    if is_sparse_operand(operand):
        raise Unsupported("on a sparse tensor, whose absent entries it would fill")


@rule("mul", "multiply", "rmul")
def _mul(input: Any, other: Any) -> Value:
    if not isinstance(input, Value):
        input, other = other, input
    if not isinstance(other, Value):
        return pointwise([input, other], lambda a: a * other, lambda g: g * other)
    return pointwise([input, other], lambda a, b: a * b, lambda g, b: g * b, lambda g, a: g * a)


def scaled(value: Value, factor: complex) -> Value:
    return value if factor == 1 else _mul(value, factor)


@rule("div", "divide", "true_divide", "truediv")
def _div(input: Value, other: Any, *, rounding_mode: str | None = None) -> Value:
    _require_dense(other)
    if rounding_mode is not None or not isinstance(input, Value):
        raise Unsupported("with rounding, or of a number")
    if not isinstance(other, Value):
        return pointwise([input, other], lambda a: a / other, lambda g: g / other, floating=True)
    return pointwise(
        [input, other],
        lambda a, b: a / b,
        lambda g, b: g / b,
        lambda g, a, b: -(g * (a / b)) / b,
        floating=True,
    )


@rule("add", "radd")
def add(input: Any, other: Any, *, alpha: complex = 1) -> Value:
    tensors = tensors_among(input, other, alpha)
    if len(tensors) == 1:
        _require_dense(tensors[0])
        if not isinstance(input, Value):
            raise Unsupported("of a number")
        return pointwise([input, other], lambda a: a + other * alpha, unchanged)
    if not is_sparse_operand(input) and not is_sparse_operand(other):
        if alpha == 1:
            return pointwise(tensors, lambda a, b: a + b, unchanged, unchanged)
        return pointwise(tensors, lambda a, b: a + b * alpha, unchanged, lambda g: g * alpha)
    shape, dtype = broadcast_shape(tensors), promoted(input, other)
    terms = tuple(dense_if_broadcast(term, shape) for term in (input, scaled(other, alpha)))
    is_sparse = all(term.type.sparse for term in terms)
    type = sparse_type(shape, dtype, terms) if is_sparse else TensorType(shape, dtype)
    return Union(type, terms)


@rule("sub", "subtract")
def _sub(input: Operand, other: Operand, *, alpha: complex = 1) -> Value:
    return add(input, other, alpha=-alpha)


@rule("rsub")
def _rsub(input: Value, other: Operand) -> Value:
    return add(_neg(input), other)


@rule("neg", "negative")
def _neg(input: Value) -> Value:
    return pointwise([input], lambda a: -a, lambda g: -g)


@rule("pow")
def _pow(input: Value, exponent: Any) -> Value:
    if not isinstance(exponent, int | float) or exponent == 0:
        raise Unsupported("unless the exponent is a real number other than 0")
    if exponent == 2:
        return pointwise([input, exponent], lambda a: a * a, lambda g, a: g * a * 2)
    return pointwise(
        [input, exponent], lambda a: a**exponent, lambda g, a: g * exponent * a ** (exponent - 1)
    )


@rule("square")
def _square(input: Value) -> Value:
    return _pow(input, 2)


@rule("sqrt")
def _sqrt(input: Value) -> Value:
    return pointwise([input], lambda a: ex.call("sqrt", a), lambda g, y: g / (y * 2), floating=True)


@rule("tanh")
def _tanh(input: Value) -> Value:
    return pointwise(
        [input], lambda a: ex.call("tanh", a), lambda g, y: g * (1 - y * y), floating=True
    )


@rule("exp")
def _exp(input: Value) -> Value:
    _require_dense(input)
    return pointwise([input], lambda a: ex.call("exp", a), lambda g, y: g * y, floating=True)


@rule("sigmoid")
def _sigmoid(input: Value) -> Value:
    _require_dense(input)
    return pointwise(
        [input], lambda a: 1 / (1 + ex.call("exp", -a)), lambda g, y: g * y * (1 - y), floating=True
    )


@rule("relu")
def _relu(input: Value) -> Value:
    return _real_pointwise(
        input, lambda a: ex.select(a < 0, 0, a), lambda g, y: ex.select(y <= 0, 0, g)
    )


@rule("leaky_relu")
def _leaky_relu(input: Value, negative_slope: float = 0.01) -> Value:
    def formula(a: ex.Symbol) -> ex.Symbol:
        return ex.select(a > 0, a, a * negative_slope)

    if negative_slope < 0:
        return _real_pointwise(input, formula, lambda g, a: ex.select(a > 0, g, g * negative_slope))
    return _real_pointwise(input, formula, lambda g, y: ex.select(y > 0, g, g * negative_slope))


@rule("sparse_mask")
def _sparse_mask(input: Value, mask: Value) -> Value:
    if input.type.sparse:
        raise Unsupported("of a sparse tensor; multiply by the mask instead")
    type = mask.type._replace(dtype=input.type.dtype)
    require_shape(input, type.shape)
    return Pointwise(type, (mask, input), lambda _, b: b, (None, unchanged))
