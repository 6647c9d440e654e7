"""SciPy's and NumPy's objects as operands: where their arrays lie, and small examples of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from . import _core

FORMATS = ("csr", "csc", "coo", "bsr")

# A subclass may have rules of its own, so only these very classes are operands.
_SOURCES = {
    **dict.fromkeys((np.ndarray, np.matrix, np.memmap), "dense"),
    **{
        getattr(sp, f"{format}_{kind}"): format
        for format in (*FORMATS, "dia")
        for kind in ("array", "matrix")
    },
}


class Packed:
    """An object that holds a tensor of the library's, and stands for a csr_array."""

    _tensor: _core.Tensor

    def tocsr(self) -> Any:
        raise NotImplementedError


def source_of(value: object) -> str:
    """Where the binding finds an array's tensor, or "" if the value is no array."""
    return "tensor" if isinstance(value, Packed) else _SOURCES.get(type(value), "")


def _plain(array: Any, dtype: Any = None) -> Any:
    own = (dtype or array.dtype).newbyteorder("=")
    is_plain = array.dtype == own and array.flags.c_contiguous and array.flags.aligned
    return array if is_plain else np.array(array, own, order="C")


def readable(value: Any) -> Any:
    """The value, or one like it with copies of just those arrays that no kernel could read."""
    if isinstance(value, np.ndarray):
        is_odd = any(stride % value.itemsize for stride in value.strides)
        is_usual = value.flags.aligned and value.dtype.isnative
        return _plain(value) if is_odd or not is_usual else value
    if not sp.issparse(value):
        return value
    pattern = value.coords if value.format == "coo" else (value.indptr, value.indices)
    index = np.result_type(*pattern, np.int32)
    plain = [_plain(array, index) for array in pattern]
    data = _plain(value.data)
    if data is value.data and all(a is b for a, b in zip(plain, pattern, strict=True)):
        return value
    return with_arrays(value, (*plain, data))


def is_readable(value: Any) -> bool:
    return readable(value) is value


def with_arrays(like: Any, arrays: tuple[Any, ...]) -> Any:
    """A sparse array or matrix with other arrays, in the order of Tensor.arrays()."""
    result = object.__new__(type(like))
    result.__dict__.update(like.__dict__)
    result.data = arrays[-1]
    if like.format == "coo":
        result.coords = arrays[:-1]
    else:
        result.indptr, result.indices = arrays[:2]
    return result


def _checked(matrix: Any) -> _core.Tensor:
    try:
        return _core.read(matrix, matrix.format, True)
    except _core.Error:
        raise
    except ValueError:
        return _core.read(readable(matrix), matrix.format, True)


def is_ordered(matrix: Any) -> bool:
    """Whether the indices are sorted and unique. Raises StructureError if they are bad."""
    return _checked(matrix).ordered


def check_indices(matrix: Any) -> None:
    """Raises StructureError. A matrix that the library has no type for passes."""
    try:
        _checked(matrix)
    except (TypeError, _core.LimitError):
        pass


def shares_memory(array: Any, operand: Any) -> bool:
    values = operand.data if sp.issparse(operand) else operand
    return isinstance(values, np.ndarray) and np.may_share_memory(array, values)


def small_ones(shape: Sequence[int], dtype: Any) -> Any:
    """Extents of 0 and 1 have rules of their own, and 2 stands for any other."""
    return np.ones([min(extent, 2) for extent in shape], dtype)


def example_of(value: Any) -> Any:
    """An array of ones with the value's class and types, and extents of at most 2. SciPy and NumPy
    show on it what class and dtype a result has, and which operations they refuse."""
    if isinstance(value, np.generic):
        return value.dtype.type(1)
    ones = small_ones(value.shape, value.dtype.newbyteorder("="))
    if isinstance(value, np.ndarray):
        return ones.view(np.matrix) if isinstance(value, np.matrix) else ones
    if isinstance(value, Packed):
        return sp.csr_array(ones)
    return type(value)(ones, blocksize=(1, 1)) if value.format == "bsr" else type(value)(ones)
