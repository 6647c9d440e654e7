"""NumPy's functions, other than ufuncs, on traced values."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from . import _lowering
from . import expression as ex
from ._traced import (
    FUNCTIONS,
    Traced,
    dot,
    dtype_of,
    examples_of,
    nodes_of,
    on_examples,
    operands_of,
    result_of,
)


def einsum(subscripts: str, *values: Any) -> Traced:
    operands = operands_of(*values)
    examples = examples_of(operands)
    dtype = np.result_type(*(getattr(a, "dtype", a) for a in examples))
    value = _lowering.einsum(subscripts, nodes_of(operands), dtype.name)
    example = np.ones([min(extent, 2) for extent in value.shape], dtype)[()]
    if value.sparse:
        first = next(filter(sp.issparse, examples))
        format = "coo" if example.ndim != 2 else "csc" if first.format == "csc" else "csr"
        kind = "matrix" if example.ndim == 2 and isinstance(first, sp.spmatrix) else "array"
        example = getattr(sp, f"{format}_{kind}")(example)
    return result_of(operands, value, example)


def _where(condition: Any, then: Any, otherwise: Any) -> Traced:
    operands = operands_of(condition, then, otherwise)
    if not isinstance(operands[0], Traced) or any(map(sp.issparse, examples_of(operands))):
        raise TypeError("spardial_jit: np.where takes dense arrays")
    example = on_examples(np.where, operands)
    return result_of(operands, _lowering.where(nodes_of(operands), dtype_of(example)), example)


def _vdot(left: Any, right: Any) -> Traced:
    a, b = operands_of(left, right)
    return dot(a.conj().A1, b.A1)


def _norm(x: Traced, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Any:
    example = np.linalg.norm(x.example, ord, axis, keepdims)
    is_of_vectors = x.ndim == 1 or isinstance(axis, int)
    if is_of_vectors and ord in (1, np.inf):
        sizes = abs(x.A).astype(example.dtype)
        value = (sizes.sum(axis) if ord == 1 else sizes.max(axis)).node
    elif ord not in (None, 2 if is_of_vectors else "fro"):
        raise TypeError(f"spardial_jit does not support numpy.linalg.norm with ord={ord!r}")
    elif axis is None:
        value = ex.norm(x.node)
    else:
        sizes = abs(x.A).astype(example.dtype)
        value = np.sqrt((sizes * sizes).sum(axis)).node
    return result_of([x], value, example)


def _full_like(model: Traced, fill_value: Any, dtype: Any = None) -> Traced:
    if model.is_sparse or isinstance(fill_value, Traced):
        raise TypeError("spardial_jit fills only a dense array, and only with a constant")
    example = np.full_like(model.example, fill_value, dtype)
    number = ex.number(model.node.graph, example.dtype.type(fill_value))
    return result_of([model], ex.broadcast(number, model.shape), example)


def _clip(x: Any, a_min: Any, a_max: Any) -> Any:
    x = x if a_min is None else np.maximum(x, a_min)
    return x if a_max is None else np.minimum(x, a_max)


def _outer(left: Any, right: Any) -> Any:
    a, b = operands_of(left, right)
    return a.A1[:, None] * b.A1


FUNCTIONS.update(
    {
        np.sum: Traced.sum,
        np.mean: Traced.mean,
        np.max: Traced.max,
        np.min: Traced.min,
        np.trace: Traced.trace,
        np.transpose: Traced.transpose,
        np.reshape: Traced.reshape,
        np.squeeze: Traced.squeeze,
        np.ravel: lambda x: x.A1,
        np.copy: lambda x: x.A.copy(),
        np.real: lambda x: x.real,
        np.imag: lambda x: x.imag,
        np.shape: lambda x: x.shape,
        np.ndim: lambda x: x.ndim,
        np.iscomplexobj: lambda x: x.dtype.kind == "c",
        np.full_like: _full_like,
        np.zeros_like: lambda x, dtype=None: _full_like(x, 0, dtype),
        np.ones_like: lambda x, dtype=None: _full_like(x, 1, dtype),
        np.clip: _clip,
        np.dot: dot,
        np.vdot: _vdot,
        np.outer: _outer,
        np.einsum: einsum,
        np.where: _where,
        np.linalg.norm: _norm,
    }
)
