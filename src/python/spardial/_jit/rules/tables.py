"""Which rule each function and method has."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg

from ..tracer import Tracer
from ..values import Array, Declined, Value
from . import conversions, dense, entries, indexing, products, reductions, structure

Rule = Callable[..., Value]


def _with(rule: Rule, detail: Any) -> Rule:
    return lambda tracer, /, *inputs, **named: rule(tracer, detail, *inputs, **named)


def _only(is_sparse: bool, rule: Rule) -> Rule:
    """For a function that takes only sparse arrays, or only dense ones."""

    def checked(tracer: Tracer, a: Value, /, *inputs: Value, **named: Value) -> Value:
        operand = tracer.operand(a)
        if not isinstance(operand, Array) or operand.is_sparse != is_sparse:
            raise Declined("it has no kernel for this kind of array")
        return rule(tracer, a, *inputs, **named)

    return checked


_METHODS: dict[str, Rule] = {
    **{name: _with(reductions.total, name) for name in ("sum", "mean")},
    **{name: _with(reductions.extreme, name) for name in ("max", "min")},
    **{name: _with(reductions.diagonal, name) for name in ("diagonal", "trace")},
    "astype": conversions.astype,
    "copy": conversions.convert,
    "transpose": conversions.transpose,
    "T": conversions.transpose,
}

DENSE_METHODS: dict[str, Rule] = {
    **_METHODS,
    **dict.fromkeys("ravel flatten reshape squeeze A A1 getA getA1".split(), conversions.reshape),
    **{name: _with(dense.part, name) for name in ("real", "imag")},
    **{name: _with(reductions.truth, name) for name in ("any", "all")},
    "clip": dense.clip,
    "dot": products.dot,
}

SPARSE_METHODS: dict[str, Rule] = {
    **_METHODS,
    **dict.fromkeys("tocsr tocsc tocoo asformat toarray todense".split(), conversions.convert),
    **{name: _with(entries.apply, getattr(np, name)) for name in entries.UFUNC_METHODS},
    **dict.fromkeys(("conj", "conjugate"), _with(entries.apply, np.conjugate)),
    **{name: _with(entries.compare, getattr(np, name)) for name in ("maximum", "minimum")},
    **{name: _with(reductions.place_of_extreme, name) for name in ("argmax", "argmin")},
    **dict.fromkeys(("sort_indices", "sum_duplicates"), indexing.sort_indices),
    "dot": products.matmul,
    "eliminate_zeros": indexing.eliminate_zeros,
    "getnnz": reductions.getnnz,
    "multiply": entries.multiply,
    "power": entries.power,
    "setdiag": indexing.setdiag,
    "tobsr": conversions.tobsr,
}

#: Those of the methods that are read and not called.
PROPERTIES = {"T", "A", "A1", "real", "imag"}

_CLASSES = [getattr(sp, f"{a}_{b}") for a in ("csr", "csc", "coo") for b in ("array", "matrix")]
_RESHAPING = np.asarray, np.array, np.ravel, np.squeeze, np.reshape, np.expand_dims

_FUNCTIONS: dict[Any, Rule] = {
    **{getattr(np, name): _METHODS[name] for name in ("sum", "mean", "max", "min", "transpose")},
    **{function: _only(False, conversions.reshape) for function in _RESHAPING},
    **{
        getattr(np, name): _only(False, _with(reductions.truth, name))
        for name in ("any", "all", "count_nonzero")
    },
    np.trace: _only(False, _METHODS["trace"]),
    np.real: _with(dense.part, "real"),
    np.imag: _with(dense.part, "imag"),
    np.clip: dense.clip,
    np.where: dense.where,
    np.nan_to_num: dense.nan_to_num,
    np.dot: products.dot,
    np.vdot: products.vdot,
    np.einsum: products.dense_einsum,
    np.outer: products.outer,
    np.linalg.norm: _only(False, reductions.norm),
    scipy.sparse.linalg.norm: _only(True, reductions.norm),
    **{kind: _with(structure.construct, kind) for kind in _CLASSES},
    **dict.fromkeys((sp.diags, sp.diags_array), structure.diags),
    **dict.fromkeys((sp.eye, sp.eye_array), structure.eye),
    **dict.fromkeys((sp.bmat, sp.block_array), structure.block_array),
    sp.spdiags: structure.spdiags,
    sp.identity: structure.identity,
    sp.kron: structure.kron,
    sp.hstack: _with(structure.stack, "hstack"),
    sp.vstack: _with(structure.stack, "vstack"),
    sp.block_diag: _with(structure.stack, "block_diagonal"),
    sp.tril: _with(structure.triangle, "tril"),
    sp.triu: _with(structure.triangle, "triu"),
}

#: By their ids, since a callable may have any `==`, and no hash.
FUNCTIONS = {id(function): rule for function, rule in _FUNCTIONS.items()}
