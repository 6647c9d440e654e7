"""Each operator and its gradients, against dense eager PyTorch."""

import pytest
import torch
from torch.nn import functional
from torch_support import (
    LAYOUTS,
    Function,
    assert_does_as_eager,
    assert_like_dense,
    assert_same,
    compiled,
    dense,
    holed,
    in_layout,
    outcome,
    rebuilt,
)

import spardial


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def dense_softmax(A, dim, function=torch.softmax):
    return torch.where(A != 0, function(A.masked_fill(A == 0, -1e30), dim), 0)


def attention(S, Q, K, V):
    scores = torch.sparse.sampled_addmm(S, Q, K.T, beta=0, alpha=0.5)
    return torch.sparse.mm(torch.sparse.softmax(scores.to_sparse_coo(), 1), V)


def reweighted(A, left, right, X):
    rows, columns = A.indices()
    scores = functional.leaky_relu(left[rows] + right[columns]) * A.values()
    return torch.sparse_coo_tensor(A.indices(), scores, A.shape) @ X


def normalised(A):
    return A * torch.sparse.sum(A * A, 1).to_dense().add(1).rsqrt()[:, None]


# A function, its dense equivalent if that differs, and its inputs: A is 6 x 8 and sparse, At is
# 8 x 6 and sparse, and a tuple is a dense tensor's shape.
EVERY_LAYOUT = {
    "mm": (torch.mm, None, "A", (8, 3)),
    "add": (torch.add, None, "A", "A"),
    "scale": (lambda A: 2 * A, None, "A"),
}
CASES = {
    "mv": (torch.mv, None, "A", (8,)),
    "transposed": (lambda A, X: torch.spmm(A.t(), X), None, "A", (6, 3)),
    "transpose": (lambda A: A.T, None, "A"),
    "epilogue": (lambda A, X, b: torch.relu(A @ X + b), None, "A", (8, 3), (3,)),
    "addmm": (
        lambda C, A, X: torch.addmm(C, A, X, beta=2, alpha=3),
        None,
        (6, 3),
        "A",
        (8, 3),
    ),
    "linear": (functional.linear, None, (2, 3, 8), "A", (6,)),
    "spgemm": (torch.sparse.mm, torch.mm, "A", "At"),
    "spgemm_by_matmul": (torch.matmul, None, "A", "At"),
    "subtract": (lambda A, B: A - B.t(), None, "A", "At"),
    "add_dense": (lambda D, A: D + A, None, (6, 8), "A"),
    "mul": (torch.mul, None, "A", "A"),
    "divide": (lambda A, d: -A / d, None, "A", (8,)),
    "sddmm": (lambda S, U, V: S * (U @ V), None, "A", (6, 3), (3, 8)),
    "divide_by_product": (lambda S, U, V: S / (U @ V), None, "A", (6, 3), (3, 8)),
    "sampled_chain": (
        lambda S, U, V, b: S * (U @ V + b).sigmoid(),
        None,
        "A",
        (6, 3),
        (3, 8),
        (8,),
    ),
    "sampled_addmm": (
        lambda S, U, V: torch.sparse.sampled_addmm(S, U, V, beta=2),
        lambda S, U, V: 2 * S + (U @ V) * (S != 0),
        "A",
        (6, 3),
        (3, 8),
    ),
    "outer_sum": (lambda S, u, v: S * (u + v).tanh(), None, "A", (6, 1), (1, 8)),
    "sum": (lambda A: A.sum(), None, "A"),
    "sum_columns": (lambda A: A.sum(0, keepdim=True), None, "A"),
    "normalise": (normalised, lambda A: A * (A * A).sum(1, True).add(1).rsqrt(), "A"),
    "softmax": (lambda A: torch.sparse.softmax(A, 0), lambda A: dense_softmax(A, 0), "A"),
    "log_softmax": (
        lambda A: torch.sparse.log_softmax(A, -1),
        lambda A: dense_softmax(A, 1, torch.log_softmax),
        "A",
    ),
    "attention": (
        attention,
        lambda S, Q, K, V: dense_softmax((S != 0) * (Q @ K.T) / 2 + 0 * S, 1) @ V,
        "A",
        (6, 3),
        (8, 3),
        (8, 3),
    ),
    "stored_values": (lambda A: A.sin().abs(), None, "A"),
}


def check(case, layout, dtype=torch.float64):
    function, reference, *kinds = case
    sparse = {"A": (6, 8), "At": (8, 6)}
    inputs = [holed(*sparse[k], dtype) if k in sparse else dense(*k, dtype=dtype) for k in kinds]
    return assert_like_dense(function, reference, layout, *inputs)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", EVERY_LAYOUT)
def test_in_every_layout(name, layout):
    result = check(EVERY_LAYOUT[name], layout)
    assert result.layout == (torch.strided if name == "mm" else getattr(torch, f"sparse_{layout}"))


@pytest.mark.parametrize("name", CASES)
def test_operator(name):
    check(CASES[name], "csr")


@pytest.mark.parametrize("layout", ["coo", "csc", "bsr"])
def test_a_graph_of_several_operators_in_other_layouts(layout):
    check(CASES["attention"], layout)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("name", [*EVERY_LAYOUT, *CASES])
def test_the_gradient_of_a_sparse_input_is_eagers_where_that_has_one(name, layout):
    function, _, *kinds = (EVERY_LAYOUT | CASES)[name]
    sparse = {"A": (6, 8), "At": (8, 6)}
    inputs = [in_layout(holed(*sparse[k]), layout) if k in sparse else dense(*k) for k in kinds]
    inputs = [x.requires_grad_() for x in inputs]
    try:
        outcome(Function(function), inputs)
    except (RuntimeError, IndexError):
        result = compiled(function)(*inputs)
        gradients = torch.autograd.grad(result, inputs, result.detach())
        assert [x.shape for x in gradients] == [x.shape for x in inputs]
    else:
        assert_does_as_eager(function, *inputs)


def has_kernel(function, *inputs):
    return "kernel[" in spardial.torch.explain(Function(function), *inputs)


@pytest.mark.parametrize("reduce", ["sum", "mean", "amax", "amin"])
def test_a_product_with_a_reduction(reduce):
    def product(A, X):
        return torch.sparse.mm(A, X, reduce)

    A, X = holed(6, 8).to_sparse_csr(), dense(8, 3).requires_grad_()
    assert has_kernel(product, A, X)
    assert_same(compiled(product)(A.to_sparse_coo(), X), product(A, X))
    net, values = compiled(lambda v, X: product(rebuilt(A, v), X)), A.values().requires_grad_()
    assert torch.autograd.gradcheck(net, (values, X))
    # Whole numbers make ties.
    A = rebuilt(A, torch.ones_like(values)).requires_grad_()
    assert_does_as_eager(product, A, X.detach().round().requires_grad_())


def batch(layout):
    """Its matrices have equally many entries, as PyTorch demands."""
    A = holed(6, 8)
    matrices = torch.stack([A, A.flip(0), 2 * A.flip(1)])
    return matrices, in_layout(matrices, layout)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 8, 5), (8, 5)])
def test_a_batch_of_sparse_matrices_times_dense_ones(layout, shape):
    (matrices, A), X = batch(layout), dense(*shape).requires_grad_()
    assert has_kernel(torch.matmul, A, X)
    assert_same(compiled(torch.matmul)(A, X), matrices @ X)
    assert torch.autograd.gradcheck(lambda X: compiled(torch.matmul)(A, X), X)


def test_the_values_of_a_batch_get_their_gradient():
    A = batch("csr")[1]
    net = compiled(lambda values, X: torch.bmm(rebuilt(A, values), X))
    assert torch.autograd.gradcheck(
        net, (A.values().requires_grad_(), dense(3, 8, 2).requires_grad_())
    )


@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("kind", ["batch", "dense"])
def test_other_operators_take_batch_and_dense_dimensions(kind, layout):
    whole = batch(layout)[0] if kind == "batch" else holed(6, 8)[..., None] * dense(3)
    A = whole.to_sparse(layout=getattr(torch, f"sparse_{layout}"), dense_dim=int(kind == "dense"))
    X = dense(*whole.shape[1:], 2)
    for function in (
        lambda A: (2 * A).relu(),
        lambda A: A - A * A,
        lambda A: 2 * A + A,
        lambda A: A.sum(1),
        lambda A: A / X[..., 0],
        lambda A: torch.einsum("ijh,jhk->ihk", A, X),
    ):
        assert_same(compiled(function)(A), function(whole))


def test_complex_gradients_are_conjugated_as_in_pytorch():
    check(CASES["mv"], "csr", torch.complex128)


def test_a_tensor_can_be_built_on_the_indices_of_another():
    def reference(A, left, right, X):
        return (functional.leaky_relu(left[:, None] + right) * A) @ X

    check((reweighted, reference, "A", (6,), (8,), (8, 3)), "coo")


def test_a_dense_tensor_can_be_made_sparse():
    D, X = holed(6, 8), dense(8, 3)
    assert_same(compiled(lambda D, X: D.to_sparse_csr() @ X)(D, X), D @ X)


def test_tensors_of_other_ranks():
    T = (dense(3, 4, 5) * (torch.rand(3, 4, 5) < 0.3)).to_sparse()
    assert_same(compiled(lambda T: (T * 2).sum(1))(T), 2 * T.to_dense().sum(1))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int64])
def test_other_dtypes(dtype):
    A, x = (holed(6, 8) * 3).round().to(dtype), torch.arange(8).to(dtype)
    assert_same(compiled(torch.mv)(A.to_sparse_csr(), x), A @ x)


def test_repeated_and_unsorted_coordinates_are_summed():
    indices = torch.tensor([[2, 0, 2, 1], [1, 3, 1, 0]])
    values, X = dense(4).requires_grad_(), dense(4, 3)

    def product(values):
        return compiled(torch.mm)(torch.sparse_coo_tensor(indices, values, (3, 4)), X)

    assert_same(product(values), torch.sparse_coo_tensor(indices, values, (3, 4)).to_dense() @ X)
    assert torch.autograd.gradcheck(product, values)


def test_unsorted_int32_columns_give_a_sorted_result():
    offsets, columns = (torch.tensor(x, dtype=torch.int32) for x in ([0, 2, 3], [2, 0, 1]))
    A = torch.sparse_csr_tensor(offsets, columns, dense(3), (2, 3), check_invariants=False)
    result = compiled(lambda A: 2 * A)(A)
    assert result.col_indices().tolist() == [0, 2, 1]
    assert result.col_indices().dtype == torch.int32
    assert_same(result, 2 * A.to_dense())


def test_blocks_of_one_entry():
    A = holed(6, 8)
    assert_same(compiled(lambda A: 2 * A)(A.to_sparse_bsr((1, 1))), 2 * A)


def test_a_matrix_with_no_entries():
    A = in_layout(torch.zeros(6, 8, dtype=torch.float64), "coo")
    assert_same(compiled(torch.mm)(A, dense(8, 3)), torch.zeros(6, 3, dtype=torch.float64))


def test_a_sampled_chain_is_never_formed_though_its_gradients_read_it_twice():
    size = 1_000_000
    diagonal = torch.arange(size)
    S = torch.sparse_csr_tensor(torch.arange(size + 1), diagonal, dense(size), (size, size))
    U, V = dense(size, 3).requires_grad_(), dense(3, size)
    compiled(lambda S, U, V: (S * (U @ V).sigmoid()).sum())(S.requires_grad_(), U, V).backward()
    with torch.no_grad():
        weights = (U * V.T).sum(1).sigmoid()
        assert_same(S.grad.values(), weights)
        assert_same(U.grad, (S.values() * weights * (1 - weights))[:, None] * V.T)


def test_a_sampled_product_is_never_formed():
    size = 1_000_000
    diagonal = torch.arange(size)
    S = torch.sparse_csr_tensor(torch.arange(size + 1), diagonal, dense(size), (size, size))
    U, V = dense(size, 3).requires_grad_(), dense(3, size)
    result = compiled(lambda S, U, V: (S * (U @ V)).sum())(S, U, V)
    result.backward()
    assert_same(result, (S.values() * (U * V.T).sum(1)).sum())
    assert_same(U.grad, S.values()[:, None] * V.T)
