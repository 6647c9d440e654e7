"""An operation that runs as plain Python: what to call it, and what to check before it."""

import types
import weakref
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._operands import FORMATS, Packed, check_indices
from .operation import Operation

#: Their functions are never rewritten.
LIBRARIES = ("numpy", "scipy", "spardial")
# These look at no elements, or only allocate.
_FREE = {
    *"empty_like full_like ones_like zeros_like shape ndim size result_type isscalar".split(),
    *"iscomplexobj isrealobj issparse isspmatrix isspmatrix_csr isspmatrix_csc asarray".split(),
    *"ascontiguousarray asanyarray atleast_1d atleast_2d item view".split(),
}
_READ_ALL = {"abs", "all", "any", "max", "min", "pow", "sorted", "sum"}
# SciPy answers these without reading every index.
_READ_FEW = {
    *"getrow getnnz sort_indices sum_duplicates asfptype transpose tocsr tocsc asformat".split(),
    *"getformat get_shape aslinearoperator LinearOperator".split(),
}


class Nestable:
    """A compiled function, which runs in the mode of a compiled caller."""

    def within(self, mode: Any) -> Any:
        raise NotImplementedError


def is_matrix(value: Any) -> bool:
    return sp.issparse(value) or isinstance(value, Packed)


def arrays_in(values: Any, depth: int = 2) -> list[Any]:
    arrays = []
    for value in values:
        if is_matrix(value) or (isinstance(value, np.ndarray) and value.ndim > 0):
            arrays.append(value)
        elif type(value) in (tuple, list) and depth > 0:
            arrays += arrays_in(value[:64], depth - 1)
    return arrays


def receiver_of(function: Any) -> Any:
    is_bound = type(function) in (types.MethodType, types.BuiltinMethodType)
    return function.__self__ if is_bound else None


def _package_of(function: Any) -> str:
    module = "numpy" if isinstance(function, np.ufunc) else getattr(function, "__module__", None)
    return module.partition(".")[0] if isinstance(module, str) else ""


def title_of(operation: Operation, values: list[Any]) -> str:
    """What the user would call the operation, or nothing if it does not compute with an array."""
    names = [type(value).__name__ for value in values]
    if operation.kind in ("binary", "in_place", "unary") and arrays_in(values, 0):
        symbol = operation.name + "=" * (operation.kind == "in_place")
        return f" {symbol} ".join(names) if len(names) > 1 else symbol + names[0]
    if operation.kind in ("item", "set_item"):
        whole, key = values[-2:]
        keys = key if type(key) is tuple else (key,)
        is_element = isinstance(whole, np.ndarray) and all(
            isinstance(k, int | np.integer) for k in keys
        )
        if arrays_in([whole], 0) and not is_element:
            return f"{names[-2]}[{names[-1]}]" + " = ..." * (operation.kind == "set_item")
    if operation.kind != "call":
        return ""
    function, receiver = values[0], receiver_of(values[0])
    if arrays_in([receiver], 0):
        return (
            "" if function.__name__ in _FREE else f"{type(receiver).__name__}.{function.__name__}"
        )
    if not arrays_in(values[1:]) or not callable(function) or is_python_call(function):
        return ""
    if type(receiver) in (list, dict, set) or _package_of(type(receiver)) == "collections":
        return ""
    name, package = getattr(function, "__name__", names[0]), _package_of(function)
    if name in _FREE or (package == "builtins" and name not in _READ_ALL):
        return ""
    is_users_class = isinstance(function, type) and package not in ("numpy", "scipy")
    return "" if is_users_class else f"{package}.{name}".lstrip(".")


def is_python_call(function: Any) -> bool:
    """Whether a mode may have a compiled form of it."""
    inner = function.__func__ if type(function) is types.MethodType else function
    is_function = type(inner) is types.FunctionType
    return isinstance(inner, Nestable) or (is_function and _package_of(inner) not in LIBRARIES)


def may_read_few(operation: Operation, values: list[Any]) -> bool:
    if operation.kind != "call":
        return operation.kind in ("item", "set_item")
    function = values[0]
    is_known = _package_of(function) in ("numpy", "scipy", "builtins", "_operator")
    return not is_known or getattr(function, "__name__", "") in _READ_FEW


def check_all(*values: Any) -> None:
    """Raises StructureError."""
    for value in arrays_in((*values, receiver_of(values[0]))):
        if sp.issparse(value) and value.format in FORMATS:
            check_indices(value)


_checked: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def check_once(*values: Any) -> None:
    """For an operation that is far quicker than a check. An array of indices has only one."""
    for value in (*values, receiver_of(values[0])):
        if sp.issparse(value) and value.format in FORMATS:
            indices = value.coords[0] if value.format == "coo" else value.indices
            if _checked.get(id(indices)) is not indices:
                check_indices(value)
                _checked[id(indices)] = indices


def unpacked(value: Any) -> Any:
    """An optimized matrix acts as a csr_array."""
    return value.tocsr() if isinstance(value, Packed) else value


#: What the kernels raise where SciPy has an answer or an exception of its own.
REFUSALS = _core.ShapeError, _core.LimitError
