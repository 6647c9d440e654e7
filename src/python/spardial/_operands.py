"""SciPy's and NumPy's objects as operands: where their arrays lie, and small examples of them."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ._core import Tensor

FORMATS = ("csr", "csc", "coo", "bsr")


class Packed:
    """An object that holds a tensor of the library's, and stands for a csr_array."""

    _tensor: Tensor


def source_of(value: object) -> str:
    """Where the binding finds the value's tensor, or "" if it has none."""
    if isinstance(value, Packed):
        return "tensor"
    if sp.issparse(value):
        return str(getattr(value, "format"))  # noqa: B009
    is_dense = isinstance(value, np.ndarray | np.number | np.bool_) or type(value) in (
        float,
        complex,
    )
    return "dense" if is_dense else ""


def _plain(array: Any, dtype: Any = None) -> Any:
    return np.require(array, (dtype or array.dtype).newbyteorder("="), ["C", "A"])


def readable(value: Any) -> Any:
    """The value, or one like it with copies of just those arrays that no kernel could read."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biufc":
            raise TypeError(f"an array of dtype {value.dtype} cannot be an operand")
        if type(value) not in (np.ndarray, np.matrix, np.memmap):
            raise TypeError(f"a {type(value).__name__} has rules of its own; pass a plain ndarray")
        is_odd = any(stride % value.itemsize for stride in value.strides)
        return (
            _plain(value) if is_odd or not (value.flags.aligned and value.dtype.isnative) else value
        )
    if not sp.issparse(value):
        return value
    if value.format not in FORMATS:
        raise TypeError(f"the format {value.format} is not supported; convert it with .tocsr()")
    pattern = value.coords if value.format == "coo" else (value.indptr, value.indices)
    index = np.result_type(*pattern, np.int32)
    plain = [_plain(array, index) for array in pattern]
    data = _plain(value.data)
    if data is value.data and all(a is b for a, b in zip(plain, pattern, strict=True)):
        return value
    return with_arrays(value, (*plain, data))


def with_arrays(like: Any, arrays: tuple[Any, ...]) -> Any:
    """A sparse array or matrix with other arrays, in the order of Tensor.arrays(). SciPy's own
    constructors take ten times as long as a small kernel, and may copy the indices."""
    result = object.__new__(type(like))
    result.__dict__.update(like.__dict__)
    result.data = arrays[-1]
    if like.format == "coo":
        result.coords = arrays[:-1]
    else:
        result.indptr, result.indices = arrays[:2]
    return result


def example_of(value: Any) -> Any:
    """An array of ones with the value's class and dtype, and extents of at most 2. SciPy and NumPy
    show on it what class and dtype a result has, and which operations they refuse."""
    if type(value) in (bool, int, float, complex):
        return type(value)(1)
    if isinstance(value, np.generic):
        return value.dtype.type(1)
    ones = np.ones([min(extent, 2) for extent in value.shape], value.dtype)
    if isinstance(value, np.ndarray):
        return ones.view(np.matrix) if isinstance(value, np.matrix) else ones
    if isinstance(value, Packed):
        return sp.csr_array(ones)
    return type(value)(ones, blocksize=(1, 1)) if value.format == "bsr" else type(value)(ones)
