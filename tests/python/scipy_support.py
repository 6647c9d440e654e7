"""Operands for the tests of the SciPy front end, and the comparison with SciPy's own answer."""

import copy

import numpy as np
import scipy.sparse as sp

from spardial import explain, spardial_jit


def whole_numbers(rng, shape, dtype=np.float64, density=1.0):
    """Small, so that every sum is exact in any order."""
    values = rng.integers(1, 4, shape) * rng.choice([-1, 1], shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-2, 3, shape)
    return np.asarray(values * (rng.random(shape) < density)).astype(dtype)


def sparse(dense, format="csr", kind="array", index=np.int32, **options):
    matrix = getattr(sp, f"{format}_{kind}")(dense, **options)
    if format == "coo":
        matrix.coords = tuple(axis.astype(index) for axis in matrix.coords)
    else:
        matrix.indptr, matrix.indices = matrix.indptr.astype(index), matrix.indices.astype(index)
    return matrix


def scrambled(matrix, rng):
    """The same matrix, with each entry split in two and the entries of a row in any order."""
    values = np.concatenate([2 * matrix.data, -matrix.data])
    if matrix.format == "coo":
        order = rng.permutation(len(values))
        coords = tuple(np.tile(axis, 2)[order] for axis in matrix.coords)
        return type(matrix)((values[order], coords), shape=matrix.shape)
    segments = np.repeat(np.arange(len(matrix.indptr) - 1), np.diff(matrix.indptr))
    order = np.lexsort((rng.random(len(values)), np.tile(segments, 2)))
    parts = values[order], np.tile(matrix.indices, 2)[order], 2 * matrix.indptr
    return type(matrix)(parts, shape=matrix.shape)


def dense_of(value):
    assert np.prod(np.shape(value), dtype=float) < 2**24, "compare a large matrix by its arrays"
    return value.toarray() if sp.issparse(value) else np.asarray(value)


def is_canonical(matrix):
    """By SciPy's own constructor and checks, which do not trust the matrix's flags."""
    if matrix.format == "coo":
        rebuilt = type(matrix)((matrix.data, matrix.coords), shape=matrix.shape)
        rebuilt.sum_duplicates()
        return np.array_equal(rebuilt.coords, matrix.coords)
    rebuilt = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
    rebuilt.check_format()
    return rebuilt.has_canonical_format


def stored_positions(matrix):
    """Zeros and repeats too."""
    return sorted(zip(*(axis.tolist() for axis in matrix.tocoo().coords), strict=True))


def assert_same(ours, theirs, tolerance=0.0):
    """In class, dtype, shape, stored entries and value. `tolerance` is relative to the largest."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, tolerance)
        return
    if theirs is None or isinstance(theirs, str):
        assert ours == theirs
        return
    if sp.issparse(ours):
        assert getattr(ours, "blocksize", None) == getattr(theirs, "blocksize", None)
        assert stored_positions(ours) == stored_positions(theirs)
        if getattr(ours, "has_canonical_format", False):
            assert is_canonical(ours) or not is_canonical(theirs) and theirs.has_canonical_format
    ours, theirs = dense_of(ours), dense_of(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    if tolerance == 0 or theirs.dtype.kind not in "fc":
        np.testing.assert_array_equal(ours, theirs)
    else:
        size = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * size)


def assert_agrees(function, *arguments, tolerance=0.0, strict=True, **keywords):
    """With `strict`, nothing may fall back to SciPy."""
    # On copies, since SciPy sorts its operands in place.
    theirs = function(*copy.deepcopy(arguments), **keywords)
    compiled = spardial_jit(function, strict=strict)
    assert_same(compiled(*copy.deepcopy(arguments), **keywords), theirs, tolerance)


def kernel_count(function, *arguments):
    """How many different groups of kernels a call runs."""
    return explain(function, *arguments).count(": kernels\n")
