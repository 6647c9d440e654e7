"""The graph that both front ends build, and its planner, against dense NumPy."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp

import spardial
from spardial import engine
from spardial import expression as ex

rng = np.random.default_rng(1)
# Small whole numbers keep every sum exact, in any order.
A = rng.integers(1, 5, (6, 4)) * (rng.random((6, 4)) < 0.5) * 1.0
D = rng.integers(-3, 4, (6, 4)) * 1.0
U = rng.integers(-3, 4, (6, 3)) * 1.0
V = rng.integers(-3, 4, (4, 3)) * 1.0
FORMATS = ["csr", "csc", "coo", "bsr", "bsc"]


def tensor_of(matrix, format="csr", index=np.int32):
    if format == "coo":
        lists = [axis.astype(index) for axis in matrix.nonzero()]
        return engine.coordinates(matrix.shape, lists, matrix[matrix != 0])
    by_rows = matrix if format.endswith("r") else matrix.T
    if format.startswith("b"):
        stored = sp.bsr_array(by_rows, blocksize=(3, 2) if format == "bsr" else (2, 3))
        values = stored.data if format == "bsr" else stored.data.transpose(0, 2, 1).copy()
    else:
        stored = sp.csr_array(by_rows)
        values = stored.data
    pattern = stored.indptr.astype(index), stored.indices.astype(index)
    return engine.compressed(format, matrix.shape, *pattern, values)


def dense_of(tensor):
    format, shape, arrays = tensor.type.format, tensor.type.shape, tensor.arrays()
    if format == "dense":
        return arrays[0]
    if format == "coo":
        return sp.coo_array((arrays[-1], arrays[:-1]), shape=shape).toarray()
    if format == "bsc":
        parts = arrays[2].transpose(0, 2, 1), arrays[1], arrays[0]
        return sp.bsr_array(parts, shape=shape[::-1]).toarray().T
    return getattr(sp, f"{format}_array")(arrays[::-1], shape=shape).toarray()


def evaluate(function, *tensors):
    return engine.compile(function, *(tensor.type for tensor in tensors))(*tensors)


def explain(function, *tensors):
    return engine.compile(function, *(tensor.type for tensor in tensors)).explain(tensors, "linalg")


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_read_and_written(format):
    matrix = tensor_of(A, format, np.int64)
    (product,) = evaluate(lambda a, v: [ex.product(a, v)], matrix, engine.dense(V))
    np.testing.assert_array_equal(dense_of(product), A @ V)

    converted = engine.convert(tensor_of(A), format, block=(3, 2))
    assert converted.type == tensor_of(A, format).type
    np.testing.assert_array_equal(dense_of(converted), A)


def softmax_of_stored(matrix):
    weights = np.exp(matrix) * (matrix != 0)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)


TENSORS = tensor_of(A), engine.dense(D), engine.dense(U), engine.dense(V)
graph = engine.Graph()
a, d, u, v = ARGUMENTS = [graph.argument(tensor.type) for tensor in TENSORS]


def constant(array):
    return graph.constant(engine.dense(array))


OPERATIONS = {
    "transpose": (lambda: ex.product(ex.transpose(a), u), A.T @ U),
    "add": (lambda: ex.subtract(ex.add(a, d), constant(D[0])), A + D - D[0]),
    "scale": (lambda: ex.negate(ex.divide(ex.scale(a, 3), 2.0)), -A * 1.5),
    "hadamard": (lambda: ex.hadamard(a, d), A * D),
    "mask": (lambda: ex.mask(a, d), D * (A != 0)),
    "mask_complement": (lambda: ex.mask_complement(a, d), D * (A == 0)),
    "scale_lines": (
        lambda: ex.scale_cols(ex.scale_rows(a, constant(U[:, 0])), constant(V[:, 0])),
        A * U[:, :1] * V[:, 0],
    ),
    "sddmm": (lambda: ex.sddmm(a, u, v), A * (U @ V.T)),
    "einsum": (lambda: ex.einsum("ij,ik,jk->k", a, u, v), np.einsum("ij,ik,jk->k", A, U, V)),
    "semiring": (
        lambda: ex.semiring_product(
            a, v, lambda p, q: ex.call("min", p, q), lambda p, q: p + q, np.inf
        ),
        (np.where(A != 0, A, np.inf)[:, :, None] + V).min(axis=1),
    ),
    "reduce_rows": (lambda: ex.reduce_rows(a, "max"), A.max(axis=1)),
    "reduce_cols": (lambda: ex.reduce_cols(a), A.sum(axis=0)),
    "dot": (lambda: ex.add(ex.dot(a, d), ex.norm(d)), (A * D).sum() + np.linalg.norm(D)),
    "diagonal": (lambda: ex.diagonal(a), A.diagonal()),
    "triangles": (lambda: ex.tril(ex.triu(a, -1), 1), np.tril(np.triu(A, -1), 1)),
    "prune": (lambda: ex.prune(a, 2), A * (A > 2)),
    "row_softmax": (lambda: ex.row_softmax(a), softmax_of_stored(A)),
    "map": (
        lambda: ex.map(lambda p, q: ex.select(q < 0, p * ex.reduce_all(d), 0.5 - q), a, d),
        np.where(D < 0, A * D.sum(), 0.5 - D) * (A != 0),
    ),
    "view": (
        lambda: ex.hadamard(a, ex.view(ex.reduce_rows(d), A.shape, (0, -1))),
        A * D.sum(axis=1, keepdims=True),
    ),
    "view_of_a_number": (lambda: ex.broadcast(ex.reduce_all(d), (2, 3)), np.full((2, 3), D.sum())),
    "view_as_a_number": (lambda: ex.scale(d, ex.view(constant(D[:1, :1]), (), ())), D * D[0, 0]),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_agrees_with_numpy(name):
    build, expected = OPERATIONS[name]
    node = build()
    (result,) = engine.Executable(graph, ARGUMENTS, [node])(*TENSORS)
    assert (node.shape, node.dtype) == (expected.shape, expected.dtype.name)
    assert node.sparse == (result.type.format != "dense")
    np.testing.assert_allclose(dense_of(result), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: ex.product(a, u), spardial.ShapeError, "inner extents 4 and 6"),
        (lambda: ex.view(d, (6,), (0,)), spardial.ShapeError, "keep each dimension"),
        (lambda: ex.scale(a, d), spardial.ShapeError, "no dimensions"),
        (lambda: ex.sddmm(d, u, v), TypeError, "a sparse matrix and two dense"),
        (lambda: ex.reduce_all(ex.scale(a, 1j), "max"), TypeError, "no order"),
        (lambda: ex.stored(ex.scale(a, 1j), dtype="float64"), TypeError, "complex destination"),
        (lambda: ex.add(a, engine.Graph().argument(a.type)), ValueError, "another graph"),
        (lambda: graph.add("invert", [a], "add"), ValueError, "no operation"),
        (lambda: graph.add("store", [a], "add"), ValueError, "needs a type"),
        (lambda: graph.add("einsum", [a, d], "add"), ValueError, "constant text"),
        (lambda: engine.Executable(graph, [a], [ex.add(a, d)]), ValueError, "not in the list"),
        (lambda: engine.Executable(graph, [ex.negate(a)], []), ValueError, "is no argument"),
    ],
)
def test_a_bad_graph_is_refused(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_an_executable_computes_a_shared_value_once_and_checks_its_arguments():
    shared = ex.product(a, v)
    executable = engine.Executable(graph, [a, v], [ex.scale(shared, 2), ex.negate(shared)])
    tensors = TENSORS[0], TENSORS[3]
    twice, negated = executable(*tensors)
    np.testing.assert_array_equal(dense_of(twice), 2 * A @ V)
    np.testing.assert_array_equal(dense_of(negated), -A @ V)
    assert executable.explain(tensors, "linalg").count("schedule: spmm") == 1
    with pytest.raises(TypeError, match=r"argument 1 is dense float64 \(6, 3\)"):
        executable(TENSORS[0], TENSORS[2])


def test_a_result_that_is_stored_viewed_or_read_again_is_not_copied():
    def function(a, d, u, v):
        product, sums = ex.product(a, v), ex.reduce_rows(a)
        column = ex.view(sums, (6, 1), (0, -1))
        return [ex.stored(ex.stored(product)), ex.negate(product), column]

    assert explain(function, *TENSORS).count("schedule:") == 3
    expected = A @ V, -A @ V, A.sum(axis=1, keepdims=True)
    for result, wanted in zip(evaluate(function, *TENSORS), expected, strict=True):
        np.testing.assert_array_equal(dense_of(result), wanted, strict=True)


def test_a_value_that_is_returned_twice_has_memory_for_each():
    first, second = map(dense_of, evaluate(lambda d: [ex.stored(ex.negate(d))] * 2, TENSORS[1]))
    np.testing.assert_array_equal([first, second], [-D, -D])
    assert not np.shares_memory(first, second)


def test_a_dense_product_that_is_only_sampled_is_never_formed():
    def function(s, u):
        product = ex.einsum("ik,jk->ij", u, u)
        shifted = ex.map(lambda p: p + 1, product)
        return [ex.hadamard(s, shifted), ex.map(lambda p, q: p * q, s, ex.add(product, shifted))]

    size = 1_000_000
    diagonal, factor = np.arange(size + 1, dtype=np.int32), rng.integers(-3, 4, (size, 2)) * 1.0
    sample = engine.compressed("csr", (size, size), diagonal, diagonal[:-1], np.full(size, 2.0))
    first, second = evaluate(function, sample, engine.dense(factor))
    squares = (factor * factor).sum(axis=1)
    np.testing.assert_array_equal(first.arrays()[2], 2 * (squares + 1))
    np.testing.assert_array_equal(second.arrays()[2], 2 * (2 * squares + 1))


def test_a_sampled_product_that_is_also_needed_whole_is_computed_once():
    def function(a, d, u, v):
        product = ex.einsum("ik,jk->ij", u, v)
        return [ex.hadamard(a, product), ex.add(d, product)]

    assert "sddmm" not in explain(function, *TENSORS)
    sampled, whole = evaluate(function, *TENSORS)
    np.testing.assert_array_equal(dense_of(sampled), A * (U @ V.T))
    np.testing.assert_array_equal(dense_of(whole), D + U @ V.T)


def test_memory_is_shared_and_outlives_its_owner():
    array = np.arange(24.0).reshape(2, 3, 4)[::-1, :, ::2]
    assert np.shares_memory(engine.dense(array).arrays()[0], array)
    (copy,) = engine.convert(engine.dense(array + 1), "dense").arrays()
    gc.collect()
    engine.convert(engine.dense(array + 2), "dense")
    np.testing.assert_array_equal(copy, array + 1)


def test_dlpack_is_read_without_a_copy():
    class Exporter:
        def __dlpack__(self, **options):
            return D.T.__dlpack__(**options)

    (seen,) = engine.dense(Exporter()).arrays()
    assert np.shares_memory(seen, D) and seen.strides == D.T.strides
