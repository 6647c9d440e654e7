"""Which of PyTorch's operators take sparse tensors, and their Operations."""

from collections.abc import Sequence
from typing import Any

import torch

from .._core import ShapeError
from . import _arithmetic_rules, _product_rules, _structure_rules  # noqa: F401 - they fill RULES
from ._call import Call
from ._fusion import Operation
from ._rules import RULES, Unsupported
from ._trees import map_tensors
from ._types import TensorType
from ._values import Input

#: Dense operators that cost next to nothing at the end of a sparse product's kernel.
EPILOGUES = {"add", "sub", "rsub", "mul", "div", "truediv", "neg", "relu", "leaky_relu"}

#: These keep 0 as 0, so PyTorch can apply them to the stored values as to a dense vector.
ON_STORED_VALUES = {
    *("abs", "angle", "asin", "asinh", "atan", "atanh", "ceil", "clone", "conj", "conj_physical"),
    *("detach", "dropout", "erf", "erfinv", "expm1", "floor", "frac", "gelu", "isinf", "isnan"),
    *("log1p", "nan_to_num", "round", "selu", "sgn", "sign", "silu", "sin", "sinh", "tan"),
    "trunc",
}

_MAX_OPERATIONS = 4096
_operations: dict[object, Operation | None] = {}


def signature(value: Any) -> object:
    """What an argument means to an operator, apart from its tensors. 1, 1.0 and True differ."""
    if isinstance(value, torch.Tensor):
        return None
    if isinstance(value, tuple | list):
        return tuple(map(signature, value))
    if isinstance(value, dict):
        return tuple([(key, signature(item)) for key, item in value.items()])
    return type(value), repr(value)


def _lower(call: Call, types: Sequence[TensorType], key: object) -> Operation | None:
    inputs = iter([Input(type, (), position) for position, type in enumerate(types)])
    args, kwargs = map_tensors(lambda _: next(inputs), (call.args, call.kwargs))
    try:
        formula = Call(call.function, call.name, False, args, kwargs).apply(RULES[call.name])
    except (Unsupported, ShapeError, AttributeError, TypeError):
        # The last two come of arguments of a wrong kind, which PyTorch describes better.
        return None
    if formula is NotImplemented:
        return None
    classes = [type.with_small_extents() for type in (*types, formula.type)]
    return Operation(call.name, formula, types, call.replay(), (key, *classes))


def operation_for(call: Call, types: Sequence[TensorType]) -> Operation | None:
    """None if no kernel does what the call asks."""
    arguments: object = call.function
    if call.kwargs or len(call.args) != len(types) or call.is_nested:
        arguments = call.function, signature(call.args), signature(call.kwargs)
    key = arguments, torch.get_default_dtype(), *types
    try:
        return _operations[key]
    except KeyError:
        if len(_operations) >= _MAX_OPERATIONS:
            _operations.clear()
        operation = _operations[key] = _lower(call, types, key[:2])
        return operation
