"""NumPy's element-wise operations on dense arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import expression as ex
from ..._core import Node
from ...expression import Scalar
from .. import lowering
from ..tracer import Tracer
from ..ufuncs import FOR_COMPLEX, FOR_FLOATS, FORMULAS, SPECIAL, repeated_product
from ..values import Array, Declined, Known, NeedsValue, Operand, Value, is_sparse

_MAX_REPEATED_PRODUCTS = 16


def dense_operands(tracer: Tracer, values: Sequence[Value]) -> list[Operand]:
    operands = [tracer.operand(value) for value in values]
    if any(map(is_sparse, operands)):
        raise Declined("NumPy takes a sparse array for one object")
    if not any(isinstance(operand, Array) for operand in operands):
        raise Declined("no operand is an array")
    return operands


def loop_dtype(ufunc: np.ufunc, operands: Sequence[Operand]) -> str:
    """The type in which NumPy would compute."""
    kinds = [a.dtype if isinstance(a, Array) else type(a.value) for a in operands]
    given = [
        kind if kind in (int, float, complex) and isinstance(kind, type) else np.dtype(kind)
        for kind in kinds
    ]
    *inputs, _ = ufunc.resolve_dtypes((*given, None))
    dtype = inputs[0]
    if len(set(inputs)) > 1 or dtype.char in "egGO":
        raise Declined(f"no kernel computes in {' and '.join(map(str, dict.fromkeys(inputs)))}")
    if (dtype.kind == "c" and ufunc not in FOR_COMPLEX) or (
        dtype.kind != "f" and ufunc in FOR_FLOATS
    ):
        raise Declined(f"no kernel computes it in {dtype}")
    return str(dtype.name)


def power(tracer: Tracer, base: Operand, exponent: Operand) -> Node:
    """Of each stored element."""
    dtype = np.result_type(
        *(a.dtype if isinstance(a, Array) else a.value for a in (base, exponent))
    )
    if isinstance(exponent, Known):
        if tracer.decide("{} in {}", exponent, range(1, _MAX_REPEATED_PRODUCTS + 1)):
            count = int(tracer.constant(exponent))
            return ex.map(repeated_product(count), *tracer.nodes([base], dtype.name))
        if dtype.kind == "f" and tracer.decide("{} in (0.5, -1)", exponent):
            ufunc = np.sqrt if tracer.constant(exponent) > 0 else np.reciprocal
            return ex.map(FORMULAS[ufunc], *tracer.nodes([base], dtype.name))
    if dtype.kind != "f":
        raise Declined(f"kernels take {dtype} only to the powers 1 to {_MAX_REPEATED_PRODUCTS}")
    nodes = lowering.broadcast(tracer.nodes([base, exponent], dtype.name), tracer.range)
    return lowering.mapped(FORMULAS[np.power], nodes)


def ufunc_node(tracer: Tracer, ufunc: np.ufunc, operands: Sequence[Operand]) -> Node:
    if not (formula := FORMULAS.get(ufunc) or SPECIAL.get(ufunc.__name__)):
        raise Declined("it has no kernel")
    if ufunc is np.power:
        return power(tracer, *operands)
    nodes = lowering.broadcast(tracer.nodes(operands, loop_dtype(ufunc, operands)), tracer.range)
    if ufunc in (np.fmax, np.fmin):
        nodes = [*map(tracer.require_settled, nodes)]
    # A number is a map's, since the planner may move a `scale` to where it overflows.
    joined = {np.add: ex.add, np.subtract: ex.subtract, np.multiply: ex.hadamard}
    if ufunc in joined and nodes[0].shape == nodes[1].shape != () and nodes[0] != nodes[1]:
        return joined[ufunc](*nodes)
    return lowering.mapped(formula, nodes)


def dense_result(tracer: Tracer, node: Node, operands: Sequence[Operand], passes: int = 1) -> Array:
    result = tracer.result(node, tracer.example())
    if any(isinstance(operand, Array) and operand.is_for_blas for operand in operands):
        result.is_for_blas = True
        return tracer.replayed(result)
    if result.ndim == 0 and not any(isinstance(a, Array) and a.ndim for a in operands):
        # Python needs no kernel for a number that no other kernel reads.
        return tracer.replayed(result)
    tracer.passes += passes
    return result


def elementwise(tracer: Tracer, ufunc: np.ufunc, *values: Value) -> Array:
    operands = dense_operands(tracer, values)
    return dense_result(tracer, ufunc_node(tracer, ufunc, operands), operands)


def in_place(tracer: Tracer, ufunc: np.ufunc, target: Value, *values: Value) -> Array:
    operands, array = dense_operands(tracer, values), tracer.array(target)
    if any(isinstance(operand, Array) and operand.is_for_blas for operand in operands):
        raise NeedsValue("a dense product has to be known")
    node = ufunc_node(tracer, ufunc, operands)
    if node.shape != array.shape or array.is_sparse:
        raise Declined("the result has another shape than its destination")
    # NumPy refuses the casts that lose a kind of number.
    tracer.example()
    tracer.assign(array, node)
    tracer.passes += 1
    return array


def _mapped(
    tracer: Tracer, formula: Callable[..., Scalar], operands: list[Operand], condition: Any = None
) -> Array:
    nodes = tracer.nodes(operands, tracer.example().dtype.name)
    if condition:
        nodes.insert(0, lowering.converted(tracer.require_settled(condition.node), "bool"))
    node = lowering.mapped(formula, lowering.broadcast(nodes, tracer.range))
    return dense_result(tracer, node, [*operands, condition or operands[0]], passes=2)


def where(tracer: Tracer, condition: Value, then: Value, otherwise: Value, /) -> Array:
    mask = tracer.array(condition)
    return _mapped(tracer, ex.select, dense_operands(tracer, [mask, then, otherwise])[1:], mask)


def clip(
    tracer: Tracer,
    a: Value,
    a_min: Any = None,
    a_max: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Array:
    sides = {"max": a_min or min, "min": a_max or max}
    given = {
        name: side
        for name, side in sides.items()
        if side and not (isinstance(side, Known) and tracer.guard_type(side) is type(None))
    }

    def formula(x: Scalar, *limits: Scalar) -> Scalar:
        for name, limit in zip(given, limits, strict=True):
            x = ex.call(name, x, limit)
        return x

    return _mapped(tracer, formula, dense_operands(tracer, [tracer.array(a), *given.values()]))


def nan_to_num(tracer: Tracer, x: Value) -> Array:
    array = tracer.array(x)
    if array.dtype.kind != "f":
        raise Declined(f"no kernel computes it in {array.dtype}")
    tracer.require_settled(array.node)
    largest = float(np.finfo(array.dtype).max)

    def formula(v: ex.Symbol) -> Scalar:
        return ex.select(
            ex.call("equal", v, v), ex.call("min", ex.call("max", v, -largest), largest), 0
        )

    return _mapped(tracer, formula, dense_operands(tracer, [array]))


def part(tracer: Tracer, name: str, value: Value) -> Array:
    """The real or the imaginary part of a pending array, which NumPy gives as a view."""
    array = tracer.operand(value)
    if (
        not isinstance(array, Array)
        or array.is_sparse
        or array.is_for_blas
        or (name, array.dtype.kind != "c") == ("imag", True)
    ):
        raise Declined("it has no kernel")
    node = ex.map(lambda v: ex.call(name, v), array.node) if array.dtype.kind == "c" else array.node
    return tracer.replayed(tracer.result(node, tracer.example(), base=array))
