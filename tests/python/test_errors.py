"""Bad input is a typed error that names the cause, on a warm call too."""

import operator
import types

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
        assert absolute(S).nnz == S.nnz - 1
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
        assert_same(total, sparse(S.toarray() + other.toarray()), sorted_operands=False)
        assert total.nnz == np.count_nonzero(total.toarray())


@pytest.mark.parametrize("name", ["data", "indices", "indptr"])
def test_a_short_array_is_refused(name):
    S = A.copy()
    setattr(S, name, getattr(S, name)[:-1])
    with pytest.raises(spardial.StructureError, match="there are"):
        spardial_jit(operator.matmul)(S, x)
    with pytest.raises(spardial.StructureError, match="there are"):
        spardial.optimize(S)


def add_in_place(S, v):
    v += 1


def change_after_use(S, v):
    unit = np.zeros(40)
    product = S @ unit
    unit[0] = 1
    return product


def change_and_restore(S, v):
    signs = np.ones(40)
    for _ in range(2):
        v = v + S @ signs
        signs *= -1
    return v


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda S, v: S @ np.ones(3), spardial.ShapeError, r"inner extents.*\(40, 40\) and \(3,\)"),
        (lambda S, v: v + np.ones(3), spardial.ShapeError, "cannot be broadcast"),
        (lambda S, v: S + 1, NotImplementedError, "adding a nonzero scalar"),
        (lambda S, v: S.sum(axis=2), ValueError, "axis"),
        (lambda S, v: np.arctan(v), TypeError, "ufunc arctan"),
        (lambda S, v: np.exp(v, out=x), TypeError, "ufunc exp with out"),
        (lambda S, v: np.sort(v), TypeError, "numpy.sort"),
        (lambda S, v: S.nnz, AttributeError, r"does not support \.nnz"),
        (lambda S, v: v[1], TypeError, "indexes only"),
        (lambda S, v: v.reshape(2, 20), TypeError, "cannot reshape"),
        (lambda S, v: v if v.sum() > 0 else -v, TypeError, "needs a value"),
        (lambda S, v: S > v.sum(), TypeError, "greater with a sparse array needs a value"),
        (lambda S, v: S @ np.asarray(v), TypeError, "np.asarray"),
        (lambda S, v: np.asarray(v).ravel(), TypeError, "np.asarray"),
        (lambda S, v: np.asarray(v).sum(), TypeError, "np.asarray"),
        (lambda S, v: DENSE.dot(v), TypeError, "np.asarray"),
        (lambda S, v: A.multiply(S), TypeError, "pass the array as an argument"),
        (lambda S, v: S.asformat("lil"), TypeError, "format lil"),
        (lambda S, v: np.linalg.norm(S.toarray(), 2), TypeError, "ord=2"),
        (lambda S, v: types.SimpleNamespace(y=S @ v), TypeError, "SimpleNamespace cannot be a res"),
        (change_after_use, TypeError, "changes an array after using it"),
        (change_and_restore, TypeError, "changes an array after using it"),
        (add_in_place, TypeError, "cannot change an argument"),
    ],
)
def test_what_cannot_be_traced_is_named(function, error, message):
    with pytest.raises(error, match=message):
        spardial_jit(function)(A, x)


@pytest.mark.parametrize(
    ("operand", "message"),
    [
        (A.tolil(), "format lil"),
        (x.astype(np.longdouble), "dtype"),
        (x.astype(str), "dtype"),
        (x.astype("m8[s]"), "dtype"),
        (x.astype(object), "dtype object"),
        (np.ma.masked_array(x), "MaskedArray"),
        ({1.0}, "set"),
    ],
)
def test_an_operand_of_another_kind_is_named(operand, message):
    with pytest.raises(TypeError, match=message):
        spardial_jit(operator.matmul)(A, operand)


def test_a_traced_value_cannot_be_used_in_another_call():
    kept = []
    spardial_jit(kept.append)(x)
    with pytest.raises(TypeError, match="escaped"):
        spardial_jit(lambda v: v + kept[0])(x)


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
