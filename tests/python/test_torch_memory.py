"""Tensors that are lazy, strided, shared or written to."""

import pytest
import torch
from torch.nn import functional
from torch_support import assert_does_as_eager, assert_same, compiled, dense, holed, in_layout


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_conjugate_and_negative_bits_count():
    A, x = holed(6, 8, torch.complex128), dense(8, dtype=torch.complex128)
    net = compiled(torch.mv)
    assert_same(net(A.to_sparse_csr(), x.conj()), A @ x.conj())
    assert_same(net(A.real.to_sparse_csr(), x.conj().imag), A.real @ -x.imag)
    assert_same(compiled(lambda A: A.conj())(A.to_sparse_csr()), A.conj())


def test_the_transpose_of_blocks_has_strided_values():
    A, x = holed(6, 8), dense(6, 3)
    assert_same(compiled(torch.mm)(A.to_sparse_bsr((3, 2)).t(), x), A.T @ x)


def test_a_result_has_indices_of_its_own():
    A, x = holed(8, 8), dense(8)
    for function in lambda A: 2 * A, lambda A: 2 * A.clone(), lambda A: (2 * A).clone():
        net, S, C = compiled(function), A.to_sparse_csr(), A.to_sparse_coo()
        net(S).col_indices().zero_()
        net(C).t_()
        for matrix in S, C:
            assert_same(compiled(torch.mv)(net(matrix), x), 2 * A @ x)


def test_operands_can_still_be_resized():
    A, B, x = holed(6, 8), holed(6, 8), dense(8)
    S, net = A.to_sparse_csr(), compiled(torch.mv)
    net(S, x)
    assert_same(net(S.add_(B.to_sparse_csr()), x), (A + B) @ x)
    assert x.resize_(100).numel() == 100


def test_a_write_to_the_array_that_a_tensor_was_built_from_is_seen():
    edges, x, net = torch.tensor([[0, 1], [1, 2]]), dense(3), compiled(torch.mv)
    A = torch.sparse_coo_tensor(edges, dense(2), (3, 3))
    for column in 1, 0:
        edges[1, 0] = column
        assert_same(net(A, x), A.to_dense() @ x)


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_a_write_between_the_passes_is_an_error(layout):
    def fails(result, write):
        with torch.no_grad():
            write()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.backward(torch.ones(result.shape, dtype=result.dtype))

    A, x = in_layout(holed(6, 8), layout), dense(8).requires_grad_()
    fails(compiled(torch.mv)(A, x), lambda: A.mul_(2))
    result = compiled(lambda A, x: (A * x).tanh())(A, x)
    fails(result, lambda: result.values().mul_(2))


def test_indices_that_moved_are_not_read_in_the_backward_pass():
    A, x = holed(6, 8).to_sparse_csr(), dense(8).requires_grad_()
    result = compiled(lambda A, x: (A * 2) @ x)(A, x)
    A.add_(dense(6, 8).to_sparse_csr())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_dense_result_may_get_a_sparse_gradient():
    A, x = holed(6, 8), dense(8, 3).requires_grad_()
    table = compiled(torch.mm)(A.to_sparse_csr(), x)
    functional.embedding(torch.tensor([0]), table, sparse=True).sum().backward()
    assert_same(x.grad, A[0, :, None].expand(8, 3))


def test_a_dense_result_can_be_resized():
    result = compiled(torch.mm)(holed(6, 8).to_sparse_csr(), dense(8, 3))
    assert result.resize_(100).numel() == 100


PENDING = {
    "product": lambda A, x: A @ x,
    "transposed": lambda A, x: A.t() @ x,
    "sampled": lambda A, x: x @ x.T,
    "message": lambda A, x: x[torch.tensor([1, 1, 5])] * 2,
    "neighbours": lambda A, x: (
        (m := x[torch.tensor([1, 5])]).new_zeros(4, 3).index_add_(0, torch.tensor([0, 0]), m)
    ),
}
WRITES = {
    "method": lambda A, x, array: x.mul_(2),
    "view": lambda A, x, array: x[1].zero_(),
    "data": lambda A, x, array: x.data.add_(1),
    "item": lambda A, x, array: x.__setitem__(5, 0),
    "out": lambda A, x, array: torch.neg(x, out=x),
    "keyword": lambda A, x, array: functional.relu(x, inplace=True),
    "list": lambda A, x, array: torch._foreach_zero_([x]),
    "aten": lambda A, x, array: torch.ops.aten.zero_.default(x),
    "numpy": lambda A, x, array: x.numpy().fill(0),
    "earlier_numpy": lambda A, x, array: [own.fill(0) for own in array],
    "values": lambda A, x, array: A.values().zero_(),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("name", PENDING)
def test_no_operator_sees_a_later_write(name, write):
    def function(A, x, arrays):
        result = PENDING[name](A, x)
        WRITES[write](A, x, arrays)
        return result

    A, x = holed(8, 8).to_sparse_csr(), dense(8, 3)
    expected = PENDING[name](A, x)
    arrays = [x.numpy(), A.values().numpy()] if write == "earlier_numpy" else []
    assert_same(compiled(function)(A, x, arrays), expected)


def test_a_view_of_messages_shares_their_memory():
    def function(x):
        first, second = x[torch.tensor([1, 1, 5])], x[torch.tensor([0, 2, 2])]
        views = first.view(3, 2, 2), second.unsqueeze(1)
        views[0].mul_(2)
        second.add_(1)
        return first, views[1] * 1

    assert_does_as_eager(function, dense(8, 4).requires_grad_())


def test_what_was_gathered_may_be_written_before_the_backward_pass():
    def function(x, weights):
        x = x + 0
        sources, targets = torch.tensor([[0, 1, 2, 2], [1, 2, 0, 1]])
        x += torch.zeros_like(x).index_add_(0, targets, x[sources] * weights)
        return x

    assert_does_as_eager(function, dense(3, 2).requires_grad_(), dense(4, 1).requires_grad_())


def test_the_memory_of_a_large_result_is_reused_only_once_nothing_refers_to_it():
    A, x, net = torch.eye(300).to_sparse_csr(), torch.randn(300, 500), compiled(torch.mm)
    keeps = [lambda y: y, lambda y: y[1:], torch.Tensor.numpy, torch.Tensor.untyped_storage]
    for keep in keeps:
        kept = keep(net(A, x))
        net(A, -x)
        if isinstance(kept, torch.UntypedStorage):
            kept = torch.empty(0).set_(kept, 0, x.shape)
        assert torch.equal(torch.as_tensor(kept)[-1], x[-1])
