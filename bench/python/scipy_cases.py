"""Against SciPy, whose sparse operations take one thread. A call includes all that a user's does:
checking the arguments' indices, and allocating and wrapping the result."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from harness import Case

import spardial

IS_THREADED = False


def _case(name: str, target: float, function: Callable[..., Any], *operands: Any) -> Case:
    ours = partial(spardial.spardial_jit(function), *operands)
    return Case(name, "SciPy", ours, partial(function, *operands), target)


def _prepared(name: str, A: Any, x: Any, width: int) -> Case:
    ours = partial(operator.matmul, spardial.optimize(A, dense_width=width), x)
    return Case(name, "SciPy", ours, partial(operator.matmul, A, x))


def _sorted_product(A: Any, B: Any) -> Any:
    """SciPy leaves a product's rows unsorted, and SparDial never does."""
    product = A @ B
    product.sort_indices()
    return product


def small_cases() -> Iterator[Case]:
    small = sp.csr_array(np.eye(4) + np.eye(4, k=1))
    yield _case("call_spmv", 0.5, operator.matmul, small, np.arange(4.0))
    yield _case("call_add", 0.5, operator.add, small, small)
    yield _case("call_spgemm", 0.5, operator.matmul, small, small)


def cases(A: Any) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    rows, cols = A.shape
    x, X = rng.random(cols), rng.random((cols, 64), np.float32)
    single = A.astype(np.float32)
    yield _case("spmv_f64", 1.4, operator.matmul, A, x)
    yield _prepared("spmv_optimized_f64", A, x, 0)
    yield _case("spmm_f32_64", 2, operator.matmul, single, X)
    yield _prepared("spmm_optimized_f32_64", single, X, 64)
    B = A if rows == cols else A.T.tocsr()
    product = _case("spgemm_f64", 2, operator.matmul, A, B)
    yield product
    yield replace(product, peer="SciPy, sorted", theirs=partial(_sorted_product, A, B), target=None)
    yield _case("add_f64", 2, operator.add, A, A[np.roll(np.arange(rows), 5)])
