"""Operations on real objects that are quick and change nothing. They go into a step's prologue,
where they do not part the kernels before them from those after."""

import collections
import inspect
import math
import types
import weakref
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._operands import source_of
from ..parameters import NUMBERS
from ..tracer import Tracer
from ..values import Known, Value

# These only look at what kind of object they have.
_QUESTIONS = {len, isinstance, type, sp.issparse, sp.isspmatrix, np.isscalar, np.ndim, np.shape}
_OF_NUMBERS = {abs, bool, complex, float, int, max, min, round, range, *NUMBERS}
_OF_NUMBERS |= {math.sqrt, math.exp, math.log, math.cos, math.sin}
_VIEW_FUNCTIONS = {np.asarray, np.ravel, np.squeeze, np.reshape, np.transpose, np.real, np.ix_}
_VIEW_METHODS = {"ravel", "reshape", "squeeze", "transpose"}
_SPARSE_ATTRIBUTES = {*"shape ndim dtype format nnz data indices indptr row col coords".split()}
_PLAIN_DESCRIPTORS = (
    types.FunctionType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    staticmethod,
    classmethod,
    type(vars(collections.namedtuple("Fields", "first"))["first"]),
)


def is_among(function: Any, functions: Any) -> bool:
    """By identity, since a callable may have any `==`, and no hash."""
    return any(function is own for own in functions)


def _is_plain_attribute(owner: Any, name: str) -> bool:
    if type(owner) is types.ModuleType:
        return name in vars(owner)
    if source_of(owner) == "dense" or type(owner) in NUMBERS:
        return name not in ("I", "H")
    if source_of(owner) and name in _SPARSE_ATTRIBUTES:
        return True
    if not isinstance(type(owner).__getattribute__, types.WrapperDescriptorType):
        return False
    if type(owner) in (types.MethodType, *weakref.ProxyTypes, super):
        return False
    found = inspect.getattr_static(owner, name, property())
    return isinstance(found, _PLAIN_DESCRIPTORS) or not hasattr(type(found), "__get__")


def _are_numbers(tracer: Tracer, inputs: list[Known]) -> bool:
    return all([tracer.guard_type(known) in NUMBERS for known in inputs])


def _is_basic_key(tracer: Tracer, key: Value) -> bool:
    assert isinstance(key, Known)
    kind = tracer.guard_type(key)
    if kind is tuple:
        return all([_is_basic_key(tracer, part) for part in tracer.items(key) or []])
    return kind in (int, slice, type(None), type(...)) or issubclass(kind, np.integer)


def _is_harmless_item(tracer: Tracer, whole: Known, key: Known) -> bool:
    kind = tracer.guard_type(whole)
    if kind is dict:
        return tracer.guard_type(key) in (str, int)
    return (kind in (tuple, list, np.ndarray, np.matrix)) and _is_basic_key(tracer, key)


def _is_harmless_call(tracer: Tracer, function: Known, arguments: list[Known]) -> bool:
    own = function.value
    if is_among(own, _QUESTIONS):
        kind = tracer.guard_type(arguments[0])
        is_harmless = (
            own is isinstance
            or kind in (*NUMBERS, tuple, list)
            or bool(source_of(arguments[0].value))
        )
    elif is_among(own, _OF_NUMBERS) or (isinstance(own, np.ufunc) and own.types[0][0] != "O"):
        is_harmless = _are_numbers(tracer, arguments)
    elif is_among(own, _VIEW_FUNCTIONS):
        is_harmless = tracer.guard_type(arguments[0]) in (np.ndarray, np.matrix)
    elif tracer.guard_type(function) is types.BuiltinMethodType and own.__name__ in _VIEW_METHODS:
        tracer.guard("{}.__name__ == {}", function, own.__name__)
        return tracer.guard_type(tracer.derive("{}.__self__", function)) is np.ndarray
    else:
        return False
    tracer.guard("{} is {}", function, own)
    return bool(is_harmless)


def _is_harmless(tracer: Tracer, inputs: list[Known]) -> bool:
    match tracer.operation.kind:
        case "global" | "cell" | "tuple" | "list" | "slice":
            return True
        case "attribute":
            tracer.guard_type(inputs[0])
            return _is_plain_attribute(inputs[0].value, tracer.operation.name)
        case "binary" | "in_place" | "unary":
            return _are_numbers(tracer, inputs)
        case "unpack":
            return tracer.guard_type(inputs[0]) in (tuple, list)
        case "item":
            return _is_harmless_item(tracer, *inputs)
        case "call":
            return _is_harmless_call(tracer, inputs[0], inputs[1:])
    return False


def carry_out(tracer: Tracer, inputs: list[Known], namespace: dict[str, Any]) -> Known | None:
    """Adds the operation to the prologue, if it belongs there."""
    operation = tracer.operation
    if not _is_harmless(tracer, inputs):
        return None
    value = operation.as_function(namespace)(*(known.value for known in inputs))
    if operation.kind in ("attribute", "item", "call") and _has_read_elements(
        tracer, inputs, value
    ):
        tracer.require_no_writes()
    tracer.add(operation.source(tracer.result_name, [known.name for known in inputs]))
    is_built = operation.kind in ("tuple", "list")
    result = Known(tracer.result_name, value, items=[*inputs] if is_built else None)
    if operation.kind == "item" and isinstance(inputs[0].value, np.ndarray):
        # At another rank, the same key would read an element.
        tracer.guard_type(result)
    return result


def _has_read_elements(tracer: Tracer, inputs: list[Known], result: Any) -> bool:
    """Whether the result holds elements of an array, and is no view. Reshaping may copy or not."""
    if tracer.operation.kind == "call":
        return isinstance(result, np.ndarray | tuple) and inputs[0].value is not np.shape
    if tracer.operation.kind == "attribute":
        return tracer.operation.name == "A1"
    return isinstance(inputs[0].value, np.ndarray) and not isinstance(result, np.ndarray)
