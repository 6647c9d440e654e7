"""Bad input is a typed error that names the cause, on a warm call too."""

import operator

import numpy as np
import pytest
import scipy.sparse as sp
from scipy_support import assert_same, sparse

import spardial
from spardial import spardial_jit

DENSE = np.triu(np.ones((40, 40)))
A = sparse(DENSE)
x = np.ones(40)


def pattern_of(matrix):
    return matrix.coords if matrix.format == "coo" else (matrix.indptr, matrix.indices)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr"])
def test_a_pattern_that_was_damaged_in_place_is_refused(format, index):
    S = sparse(DENSE, format, index=index, **({"blocksize": (2, 4)} if format == "bsr" else {}))
    spmv = spardial_jit(operator.matmul)
    assert_same(spmv(S, x), DENSE @ x)
    for array in pattern_of(S):
        is_offsets = array is getattr(S, "indptr", None)
        just_outside = len(S.data) + 1 if is_offsets else 10 if format == "bsr" else 40
        for position in range(len(array)):
            for bad in (-1, just_outside, np.iinfo(index).max, np.iinfo(index).min):
                good, array[position] = array[position], bad
                with pytest.raises(spardial.StructureError, match="offset|index at position"):
                    spmv(S, x)
                array[position] = good
    assert_same(spmv(S, x), DENSE @ x)


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_each_threads_part_of_the_check_counts(format):
    S = sparse(np.ones((601, 300)), format)
    indices, absolute = pattern_of(S)[1], spardial_jit(abs)
    spardial.set_threads(3)
    for position in (1, S.nnz // 3, S.nnz // 2, S.nnz - 1):
        good = indices[position]
        indices[position] = 300
        with pytest.raises(spardial.StructureError, match=f"position {position} is 300"):
            absolute(S)
        indices[position] = indices[position - 1]
        assert absolute(S.copy()).nnz == S.nnz - 1
        indices[position] = good
    spardial.set_threads(0)


def test_every_disorder_is_seen():
    """A merge of unsorted rows would give repeated entries."""
    rng = np.random.default_rng(3)
    add = spardial_jit(operator.add)
    for _ in range(300):
        lengths = rng.integers(0, 3, 4)
        indices = rng.integers(0, 3, lengths.sum(), dtype=np.int32)
        offsets = np.append(0, lengths.cumsum()).astype(np.int32)
        S = sp.csr_array((np.ones(len(indices)), indices, offsets), shape=(4, 3))
        other = sp.csr_array(np.triu(np.ones((4, 3))))
        total = add(S, other)
        assert_same(total, sparse(S.toarray() + other.toarray()))
        assert total.nnz == np.count_nonzero(total.toarray())


@pytest.mark.parametrize("name", ["data", "indices", "indptr"])
def test_a_short_array_is_refused(name):
    S = A.copy()
    setattr(S, name, getattr(S, name)[:-1])
    with pytest.raises(spardial.StructureError, match="there are"):
        spardial_jit(operator.matmul)(S, x)
    with pytest.raises(spardial.StructureError, match="there are"):
        spardial.optimize(S)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("width", [(), (5,)])
def test_a_product_checks_the_indices_in_its_kernel(format, index, width):
    rng = np.random.default_rng(1)
    dense = np.ones((700, 90)) * (rng.random((700, 90)) < rng.random((700, 1)) ** 3)
    S, v = sparse(dense, format, index=index), np.ones((90, *width))
    product = spardial_jit(operator.matmul)
    is_fused = "indices it checks" in spardial.explain(product, S, v)
    assert is_fused == (format == "csr" or not width)
    for position in (0, *rng.integers(S.nnz, size=60), S.nnz - 1):
        for bad in (-1, 700 if format == "csc" else 90, np.iinfo(index).max, np.iinfo(index).min):
            good, S.indices[position] = S.indices[position], bad
            with pytest.raises(spardial.StructureError, match=f"position {position} is {bad}"):
                product(S, v)
            S.indices[position] = good
    S.indptr[40] = S.nnz + 1
    with pytest.raises(spardial.StructureError, match="offset"):
        product(S, v)
    assert_same(product(sparse(dense, format, index=index), v), dense @ v)


def step(S, p, x):
    q = S @ p
    x += q / (p @ q)


def update(S, p, x):
    x += S @ p


@pytest.mark.parametrize("function", [step, update])
def test_a_bad_index_is_found_before_anything_is_written(function):
    S, p, v = sparse(np.ones((600, 600))), np.ones(600), np.zeros(600)
    compiled = spardial_jit(function)
    compiled(S, p, v.copy())
    S.indices[-7] = 600
    with pytest.raises(spardial.StructureError, match="is 600"):
        compiled(S, p, v)
    assert not v.any()


@pytest.mark.parametrize(
    "function",
    [
        lambda S: S.tolil(),
        lambda S: S[::2],
        lambda S: S[3:],
        lambda S: S @ x.astype(np.longdouble),
        lambda S: sp.linalg.matrix_power(S, 2),
    ],
)
def test_bad_indices_do_not_reach_scipy(function):
    S = A.copy()
    S.indices[-1] = 2**30
    with pytest.raises(spardial.StructureError, match="index at position"):
        spardial_jit(function)(S)


def test_bad_indices_do_not_reach_scipy_before_a_strict_refusal():
    S = A.copy()
    S.indices[-1] = 2**30
    with pytest.raises(spardial.StructureError, match="index at position"):
        spardial_jit(lambda S: S.diagonal(k=1), strict=True)(S)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda S, v: S @ np.ones(3),
        lambda S, v: S @ v + np.ones(3),
        lambda S, v: S.sum(axis=2),
        lambda S, v: S[np.array([3, 40])],
        lambda S, v: (S @ v).toarray(),
        lambda S, v: sp.hstack([S, S[1:]]),
        lambda S, v: S / 0,
        lambda S, v: (S[np.array([3, 40])], S @ v)[1],
        lambda S, v: S[np.array([3, 40])].shape[0] * (S @ v),
        lambda S, v: sp.csr_array((v[:2], (np.array([0, -1]),) * 2), shape=(2, 2)),
    ],
)
def test_an_error_is_the_plain_functions(function, strict):
    with pytest.raises(Exception) as theirs:
        function(A, x)
    with pytest.raises(theirs.type) as ours:
        spardial_jit(function, strict=strict)(A, x)
    assert repr(ours.value) == repr(theirs.value)


@pytest.mark.parametrize(
    ("operand", "message"),
    [
        (x.astype(np.longdouble), "dtype"),
        (x.astype(str), "dtype"),
        (x.astype("m8[s]"), "dtype"),
        (np.ma.masked_array(x), "MaskedArray"),
        ({1.0}, "dtype object"),
    ],
)
def test_an_operand_of_another_kind_is_named(operand, message):
    with pytest.raises(TypeError, match=message):
        spardial.einsum("ij,j", A, operand)
    with pytest.raises(TypeError, match=message):
        spardial.optimize(A) @ operand


def test_the_librarys_errors_are_pythons_too():
    with pytest.raises(ValueError, match="unexpected '!'") as caught:
        spardial.einsum("i!,j->i", A, x)
    assert isinstance(caught.value, spardial.ParseError) and isinstance(
        caught.value, spardial.Error
    )
    with pytest.raises(ValueError, match="index 'j' has extent 40"):
        spardial.einsum("ij,j->i", A, x[:3])
    with pytest.raises(OverflowError, match="9 dimensions"):
        spardial.einsum("...", np.ones([1] * 9))
    with pytest.raises(ValueError, match="the count is -1"):
        spardial.set_threads(-1)
    with pytest.raises(MemoryError):
        spardial.einsum("i,j->ij", *[np.broadcast_to(1.0, 2**25)] * 2)
