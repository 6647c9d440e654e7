"""What has a kernel gives SciPy's answer with strict=True, and what has none is named."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from scipy_support import assert_agrees, assert_same, kernel_count, sparse, whole_numbers

import spardial
from spardial import spardial_jit

rng = np.random.default_rng(6)
DENSE = whole_numbers(rng, (9, 9), density=0.4)
x, picks = whole_numbers(rng, 9), np.array([7, 2, 2, 5])
BANDED = sp.dia_array((whole_numbers(rng, (3, 9)), [-2, 0, 1]), shape=(9, 9))


def with_diagonal(A, values):
    B = A + A.T
    B.setdiag(values)
    B.eliminate_zeros()
    B *= 2
    return B


def without_empty_rows(A):
    degrees = np.asarray(abs(A).sum(1)).ravel()
    degrees[degrees < 4] = 1
    return sp.diags(degrees) @ A


def changed_data(A):
    B = A.copy()
    B.data = B.data * (A @ x)[B.indices]
    B.data[B.data < 0] = 0
    return B


EXPRESSIONS = """
sp.diags(x) @ A; A @ sp.diags_array(x); sp.spdiags(x, 0, 9, 9) @ A; sp.diags(x, format="csr")
sp.eye(9) - 2 * A; A + 3 * sp.identity(9); sp.eye_array(9) @ x + A @ x; BANDED + A; A @ BANDED
sp.kron(A, sp.eye(3)); sp.kron(BANDED, A, format="csr"); sp.hstack([A, A.T]); sp.vstack([A, DENSE])
sp.block_array([[A, None], [BANDED, A]]); sp.block_diag((A, A), format="csc"); sp.tril(A)
sp.triu(A, 1); type(A)((x[:4], (picks, picks[::-1])), shape=(8, 9))
type(A)((x[:4], (picks, picks))); type(A)(DENSE); A[picks]; A[:, picks]; A[2:7]; A[1:, :4]; A[x > 0]
A[:, x > 0]; A[picks][:, [1, 0]]; A[np.ix_(picks, picks)]; (A @ A).nnz
(2 * A).getnnz(axis=0) if sp.isspmatrix(A) else -A; abs(A).argmax(axis=1); A.argmin(axis=0)
with_diagonal(A, 0); with_diagonal(A, x); without_empty_rows(A); changed_data(A); A / x
A.maximum(A.T); np.array(A.sum(0)).flatten(); A.max(axis=1).toarray(); A.multiply(A).sum(1)
sp.linalg.norm(A, 1, axis=1); np.floor(A @ x / 4); np.ceil(A @ x / 4); np.rint(A @ x / 2)
np.trunc(A @ x / 4); np.exp2(A @ x); A.rint(); np.fmax(A @ x, np.nan); np.fmin(x, A @ x)
np.nan_to_num((A @ x) * np.inf); np.logical_xor(A @ x, x > 0); expit(A @ x)
np.deg2rad(A @ x); np.clip(A @ x, None, 2); np.einsum("ij,ij->i", A @ DENSE, DENSE)
"""


@pytest.mark.parametrize("text", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
@pytest.mark.parametrize(("format", "kind"), [("csr", "matrix"), ("csc", "array")])
@pytest.mark.filterwarnings("ignore:invalid value", "ignore:Changing the sparsity")
def test_an_expression_has_kernels(text, format, kind):
    function, A = (
        eval(f"lambda A: {text}", globals() | {"expit": expit}),
        sparse(DENSE, format, kind),
    )
    assert_agrees(function, A, tolerance=1e-15)
    assert kernel_count(function, A) > 0


@pytest.mark.parametrize(("shape", "width"), [((3000, 3000), 3000), ((2500, 3000), 2600)])
def test_a_banded_matrix_times_a_vector(shape, width):
    D = sp.dia_array((whole_numbers(rng, (4, width)), [5, -70, 0, 1]), shape=shape)
    v = whole_numbers(rng, shape[1])
    assert_agrees(lambda D, v: D @ v + 1, D, v)
    assert kernel_count(lambda D, v: D @ v, D, v) == 1
    function = spardial_jit(lambda D, v: D @ v)
    function(D, v)
    D.offsets[0] = 9
    assert_same(function(D, v), D @ v)


def test_scaling_on_both_sides_is_one_pass():
    text = spardial.explain(lambda A, d: sp.diags(d) @ A @ sp.diags(d), sparse(DENSE), x)
    assert text.count("// step") == 1 and "schedule: entrywise" in text


def test_a_dense_product_goes_to_blas_unless_a_sparse_factor_samples_it():
    size = 200_000
    U, S = np.ones((size, 2)), sp.eye_array(size, format="csr")
    assert spardial_jit(lambda S, U: S.multiply(np.sqrt(2 * (U @ U.T))).sum())(S, U) == 2 * size
    text = spardial.explain(lambda A, X: (A @ X) @ X, sparse(DENSE), DENSE)
    assert text.count("// step") == 1 and "BLAS" in text


def top_k_by_sorting(matrix, k):
    entries = matrix.tocoo()
    order = np.lexsort((entries.col, -entries.data, entries.row))
    rows = entries.row[order]
    kept = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < k]
    return sp.csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), matrix.shape)


@pytest.mark.parametrize("k", [0, 1, 3, 20])
def test_top_k(k):
    A = sparse(DENSE)
    assert_same(spardial.top_k(A.tolil(), k), top_k_by_sorting(A, k))
    for X in A, abs(A):
        nearest = spardial_jit(lambda X: spardial.top_k(X @ X.T, k))
        assert_same(nearest(X), top_k_by_sorting(X @ X.T, k))


def test_top_k_stores_no_product_and_refuses_what_has_no_order():
    text = spardial.explain(lambda X: spardial.top_k(X @ X.T, 2), abs(sparse(DENSE)))
    assert "schedule: top_k" in text and "schedule: spgemm" not in text
    with pytest.raises(TypeError, match="no order"):
        spardial.top_k(sparse(DENSE * 1j), 2)
    with pytest.raises(spardial.ShapeError, match="-1"):
        spardial.top_k(sparse(DENSE), -1)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda A: np.sort(A @ x), "numpy.sort"),
        (lambda A: np.arctan(A @ x), "numpy.arctan"),
        (lambda A: (2 * A).tolil().tocsr(), "csr_array.tolil"),
        (lambda A: A[::2], r"csr_array\[slice\]: no kernel slices with a step"),
        (lambda A: A @ x.astype(np.float16), "float16"),
    ],
)
def test_what_falls_back_is_named(function, name):
    A = sparse(DENSE)
    assert_agrees(function, A, strict=False)
    place = f"test_rules.py:{function.__code__.co_firstlineno}"
    with pytest.raises(spardial.FallbackError, match=f"{place}: .*{name}") as caught:
        spardial_jit(strict=True)(function)(A)
    assert str(caught.value).partition(f"{place}: ")[2] in spardial.explain(function, A)


def test_new_extents_need_no_new_step_or_kernel(monkeypatch):
    def peel(A, least):
        while not (keep := np.asarray((A != 0).sum(axis=1)).ravel() >= least).all():
            A = A[keep][:, keep]
        return A / A.shape[0] - sp.eye(A.shape[0])

    def graph(size):
        path = sp.diags_array([1.0, 1], offsets=[-1, 1], shape=(size, size))
        return sp.block_diag([path, np.ones((3, 3))], format="csr")

    compiled = spardial_jit(peel, strict=True)
    compiled(graph(10), 2)
    before = spardial.stats()
    monkeypatch.setattr("spardial._jit.block.specialise", None)
    assert_same(compiled(graph(60), 2), peel(graph(60), 2))
    assert (spardial.stats().compiled, spardial.stats().disk_hits) == (
        before.compiled,
        before.disk_hits,
    )


@spardial_jit(strict=True)
def decorated(A):
    return np.sort(A @ x)


def undecorated(A):
    return A @ x


def test_compiled_functions_pickle():
    A = sparse(DENSE)
    with pytest.raises(spardial.FallbackError):
        pickle.loads(pickle.dumps(decorated))(A)
    assert_same(pickle.loads(pickle.dumps(spardial_jit(undecorated)))(A), A @ x)


def test_joblibs_workers_take_functions_matrices_and_operators():
    joblib = pytest.importorskip("joblib")
    A = sparse(DENSE)
    function = joblib.delayed(spardial_jit(lambda A, v: 2 * (A @ v)))
    matrices = A, spardial.optimize(A), spardial.LinearOperator(A)
    results = joblib.Parallel(n_jobs=2)(function(matrix, x) for matrix in matrices)
    assert_same(results, [2 * (A @ x)] * 3)
