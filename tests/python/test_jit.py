"""What spardial_jit's kernels take, and what it promises of them."""

import collections
import operator
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from scipy_support import assert_agrees, assert_same, scrambled, sparse, whole_numbers

import spardial
from spardial import spardial_jit

rng = np.random.default_rng(2)
DENSE = whole_numbers(rng, (6, 6), density=0.4)
A = sparse(DENSE)
x = whole_numbers(rng, 6)
X = whole_numbers(rng, (6, 6))
FORMATS = ["csr", "csc", "coo", "bsr"]


@pytest.fixture(autouse=True)
def kernels_for_small_dense_arrays(monkeypatch):
    monkeypatch.setattr("spardial._jit.segments.MIN_DENSE_SIZE", 0)


@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_star_has_the_meaning_of_its_class(kind):
    S = sparse(DENSE, kind=kind)
    assert_agrees(lambda S, X: (S * S, S * X, X * S, S**2, S.sum(axis=1), S + X), S, X)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("format", FORMATS)
def test_unsorted_and_repeated_entries_count_as_their_sum(format, index):
    options = {"blocksize": (2, 3)} if format == "bsr" else {}
    S = scrambled(sparse(DENSE, format, index=index, **options), rng)
    before = pickle.dumps(S)
    assert_same(spardial_jit(lambda S: (S @ x, x @ S), strict=True)(S), (DENSE @ x, x @ DENSE))
    assert pickle.dumps(S) == before
    assert_agrees(lambda S: (2 * S, abs(S), S), S, strict=False)


def test_the_same_function_serves_sorted_and_unsorted_indices():
    add = spardial_jit(operator.add)
    for S in (A, scrambled(A, rng), A):
        assert_same(add(S, A), 2 * A)


def test_odd_memory_is_read():
    frozen = A.copy()
    for array in (frozen.data, frozen.indices, frozen.indptr):
        array.flags.writeable = False
    strided, mixed, roomy, swapped = A.copy(), A.copy(), A.copy(), A.copy()
    strided.data = np.repeat(A.data, 2)[::2]
    mixed.indptr = A.indptr.astype(np.int64)
    roomy.indices, roomy.data = np.append(A.indices, np.int32(99)), np.append(A.data, np.nan)
    swapped.data = A.data.astype(">f8")
    spmv = spardial_jit(operator.matmul)
    for S in (frozen, strided, mixed, roomy, swapped):
        assert_same(spmv(S, x), DENSE @ x)

    record = np.zeros(6, [("flag", "i1"), ("value", "f8")])
    record["value"] = x
    for v in (x[::-1], np.broadcast_to(2.0, 6), record["value"], x.astype(">f8")):
        assert_same(spmv(A, v), DENSE @ v)


def test_a_cast_has_the_byte_order_that_was_asked_for():
    assert spardial_jit(lambda S: (S @ x).astype(">f8"))(A).dtype == ">f8"


def test_a_result_can_be_changed_and_pickled():
    double = spardial_jit(lambda S: 2 * S)(A)
    double.data[0] = 0
    double.eliminate_zeros()
    assert_same(pickle.loads(pickle.dumps(double)), double)
    assert double.nnz == A.nnz - 1 == np.count_nonzero(DENSE) - 1


def test_no_array_is_copied_in_or_out():
    S = sp.random_array((20_000, 20_000), density=5e-4, format="csr", rng=0)
    v = np.ones(40_000)[::2]
    function = spardial_jit(lambda S, v: (S @ v, S + S))
    function(S, v)
    # NumPy reports its allocations to tracemalloc, and the library does not.
    tracemalloc.start()
    results = function(S, v)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < S.indptr.nbytes / 4
    assert_same((results[0], results[1].data), (S @ v, 2 * S.data), 1e-14)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (1, 3), (3, 1), (3, 3)])
def test_empty_and_thin_matrices(shape):
    S = sparse(np.ones(shape) * (shape != (3, 3)))
    assert_agrees(lambda S, v: (S @ v, S + S, S.sum(axis=1)), S, np.ones(shape[1]))


@pytest.mark.parametrize("shape", [(5, 2), (2, 5)])
def test_the_trace_of_an_oblong_array_stays_inside_it(shape):
    inner = np.arange(1.0, 50).reshape(7, 7)[: shape[0], : shape[1]]
    assert_agrees(lambda D: (D.trace(), (D + 1).T.trace()), inner)


def test_sparse_vectors_and_tensors():
    vector, tensor = whole_numbers(rng, 6, density=0.6), whole_numbers(rng, (2, 3, 4), density=0.5)
    assert_agrees(lambda S, v: (S @ v, v + v, v @ v), A, sp.csr_array(vector))
    assert_agrees(lambda T: (2 * T, T.sum(axis=1)), sp.coo_array(tensor))


def test_a_matrix_may_be_larger_than_any_dense_one():
    S = sp.coo_array(([1.0, 2.0], ([0, 2**35], [1, 2**36])), shape=(2**37, 2**37))
    result = spardial_jit(lambda S: 2 * S.T)(S)
    assert_same((result.coords, result.data), (S.coords[::-1], 2 * S.data))


def test_a_sparse_vector_may_have_room_to_spare():
    v = sp.csr_array(np.array([0.0, 2, 0]))
    v.indices, v.data = np.append(v.indices, np.int32(2)), np.append(v.data, 5)
    total = spardial_jit(lambda v: v @ np.ones(3))
    assert total(v) == 2
    v.indptr[1] = 3
    with pytest.raises(spardial.StructureError, match="offsets"):
        total(v)


def test_small_integers_and_booleans_wrap_as_in_numpy():
    small = np.array([100, -100, 7], np.int8)
    assert_agrees(lambda v: ((v + v) / 2, v.sum(), v < 300, v > 7), small, strict=False)
    assert_agrees(lambda v: (np.isinf(v), np.isfinite(v), np.reciprocal(v)), np.array([2, -np.inf]))
    assert_agrees(lambda S: (S @ S).sum(), A != 0)
    assert_agrees(lambda v: ~(v > 2) & (v > 0) | np.isnan(v), np.append(x, np.nan))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.complex64, np.int8])
@pytest.mark.parametrize("options", [{}, {"format": "bsr", "blocksize": (2, 3)}])
def test_only_what_cancels_wholly_is_dropped(dtype, options):
    whole = np.ones((6, 6), dtype)
    for kept in np.s_[:, :], np.s_[2:, :], np.s_[1:, :], np.s_[:, :-1]:
        other = whole.copy()
        other[kept] = 1j + 1 if dtype == np.complex64 else 2
        assert_agrees(operator.sub, sparse(whole, **options), sparse(other, **options))


def test_a_comparison_stores_no_false():
    assert spardial_jit(lambda S: S > 1)(A).nnz == (DENSE > 1).sum()


@pytest.mark.parametrize("ufunc", [np.log1p, np.expm1, np.log2, np.log10, np.tan, np.sign])
def test_composed_ufuncs_are_accurate(ufunc):
    v = np.array(
        [0, 1e-300, 1e-17, -1e-9, 0.3, -0.99, -1, 1.5, 700, 1e300, np.inf, -np.inf, np.nan]
    )
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(spardial_jit(lambda v: ufunc(+v))(v), ufunc(v), rtol=1e-15)


def test_a_nan_passes_through_a_maximum_and_meets_no_absent_entry():
    v = np.array([np.nan, 1, -1])
    assert_agrees(lambda v: (np.maximum(v, 0), np.minimum(0, v), v.max()), v)
    product = spardial_jit(operator.mul)(sparse(v[None, :]), sparse(np.array([[0.0, 2, 0]])))
    assert_same(product, sparse(np.array([[0.0, 2, 0]])))


def test_numpys_functions_and_shapes():
    def function(S, v):
        degrees = abs(S).sum(axis=1).A1
        scaled = S.multiply(1 / (degrees[:, None] + 1))
        return scaled, np.vdot(v, v), np.linalg.norm(v), v.reshape(1, -1), len(v), S.max(axis=1)

    assert_agrees(function, sparse(DENSE, kind="matrix"), x, tolerance=1e-15)


def test_numpys_functions_of_dense_arrays():
    def function(X, v):
        total = np.zeros_like(v)
        total += np.clip(v, -1, 2)
        norms = [np.linalg.norm(v, order) for order in (1, 2, np.inf)]
        rows = np.linalg.norm(X, axis=1, keepdims=True)
        return total, norms, np.squeeze(rows), np.outer(v, v), np.ones_like(v, int), v.flatten()

    assert_agrees(function, X, x, tolerance=1e-15)


def test_a_function_may_ask_what_kind_of_array_it_has():
    def function(S, v, alpha):
        kinds = [
            (sp.issparse(a), sp.isspmatrix_csr(a), isinstance(a, np.ndarray), np.isscalar(a))
            for a in (S, v, alpha, S @ v)
        ]
        square = S.multiply(S) if hasattr(S, "multiply") else S * S
        return kinds, square, hasattr(v, "toarray"), A * alpha

    assert_agrees(function, sparse(DENSE, kind="matrix"), x, 2.0)


def test_a_conversion_that_scipy_skips_gives_the_same_array():
    def function(S):
        double = 2 * S
        same, other = double.tocsr(), double.asformat("csr", copy=True)
        same *= 2
        return double, other.astype(np.float64, copy=False)

    assert_agrees(function, A)


def test_arguments_and_results_may_be_nested_or_named():
    Pair = collections.namedtuple("Pair", "first second")

    def function(pair, *, scale, more):
        return {"y": scale * (pair.first @ pair.second), "rest": [Pair(A @ more["v"][0], None), 3]}

    assert_agrees(function, Pair(A, x), scale=2.0, more={"v": [x]})


@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_captured_arrays_are_read_on_each_call(kind):
    S, bias = sparse(DENSE, kind=kind), x.copy()
    function = spardial_jit(lambda v: (bias + S @ v, S * v))
    for _ in range(2):
        assert_same(function(x), (bias + S @ x, S * x))
        S.data *= 2
        bias += 1


def test_a_captured_array_that_needs_a_copy_is_read_on_each_call_too():
    bias = x.astype(">f8")
    function = spardial_jit(lambda v: bias + v)
    for _ in range(2):
        assert_same(function(x), bias + x)
        bias += 1


def test_very_deep_and_very_wide_expressions():
    def deep(S, D):
        for _ in range(1001):
            S, D = S.T, D.T
        return S @ D

    def wide(v):
        terms = [v] * 1200
        while len(terms) > 1:
            terms = [sum(terms[k + 1 : k + 2], terms[k]) for k in range(0, len(terms), 2)]
        return terms[0]

    assert_agrees(deep, A, X)
    assert_agrees(wide, x, strict=False)
    assert_agrees(eval("lambda S, v: " + " + ".join(["S @ v"] * 300)), A, x)


def test_loops_methods_and_nested_functions():
    step = spardial_jit(lambda S, v: S @ v)

    class Walk:
        @spardial_jit
        def run(self, S, v, steps):
            total = alias = 0.0 * v
            for _ in range(steps):
                v = step(S, v)
                total += v
            return alias

    shift = sparse(np.roll(np.eye(6), 1, axis=1))
    assert_same(Walk().run(shift, x, 1200), np.full(6, 200 * x.sum()))


def test_explain_shows_one_fused_kernel():
    text = spardial.explain(lambda S, v: np.maximum(2.0 * S @ v + v, 0), A, x)
    assert text.count("schedule:") == 1 and "schedule: spmv" in text and "linalg.generic" in text


def test_a_product_and_its_dot_are_one_kernel():
    @spardial_jit
    def step(A, p):
        q = A @ p
        return q, p @ q

    # The kernel runs on blocks of 512 rows.
    for size in (0, 1, 511, 513, 2600):
        S, p = sparse(whole_numbers(rng, (size, size), density=0.01)), whole_numbers(rng, size)
        assert_same(step(S, p), (S @ p, p @ (S @ p)))
    assert_same(step(scrambled(S, rng), p), step(S, p))
    text = spardial.explain(step, S, p)
    assert text.count("// step") == 1 and "to result 1" in text and "and result 2" in text


def test_an_iteration_of_conjugate_gradients_is_fused_in_the_order_written():
    def iteration(S, x, r, p, alpha):
        q = S @ p
        row = p[None, :]
        curvature = p @ q
        r = r - alpha * q
        rho = r @ r
        return x + alpha * p, rho, r, curvature, 2 * row

    S = sparse(whole_numbers(rng, (1300, 1300), density=0.01))
    arguments = S, *whole_numbers(rng, (3, 1300)), 2.0
    assert_agrees(iteration, *arguments)
    assert spardial.explain(iteration, *arguments).count("// step") == 2


def test_the_product_of_two_complex_vectors_conjugates_neither():
    v, w = whole_numbers(rng, (2, 6), np.complex128)
    assert_agrees(lambda v, w: (v @ w, np.vdot(v, w), v.real @ w), v, w)


def test_a_copy_of_a_converted_array_has_its_own_memory():
    def function(v):
        single = v.astype(np.float32)
        return single, single.copy()

    assert_agrees(function, x)
    assert not np.shares_memory(*spardial_jit(function)(x))


def test_threads_share_a_function():
    spmv = spardial_jit(operator.matmul)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: spmv(A[: k % 6 + 1], x * k), range(200)))
    assert_same(results, [DENSE[: k % 6 + 1] @ x * k for k in range(200)])


def test_the_gil_is_released():
    S = sp.random_array((2000, 2000), density=0.01, format="csr", rng=0)
    square = spardial_jit(lambda S: S @ S)
    square(S)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    # So long that the other thread runs only if this one lets go of the GIL by itself.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        has_run = any(square(S) is not None and ran for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert has_run
