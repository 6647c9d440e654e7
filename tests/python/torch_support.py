"""Inputs for the tests of the PyTorch front end. Eager PyTorch is their reference."""

import copy

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import spardial

LAYOUTS = ["coo", "csr", "csc", "bsr", "bsc"]


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def compiled(function):
    return spardial.torch.compile(Function(function))


def dense(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype)


def holed(rows, columns, dtype=torch.float64):
    """A dense matrix that is 0 outside some whole 2 x 2 blocks, and in all of its last rows. Every
    layout then stores the same entries."""
    blocks = torch.rand(rows // 2, columns // 2) < 0.5
    blocks[0, 0], blocks[-1] = True, False
    return dense(rows, columns, dtype=dtype) * torch.kron(blocks, torch.ones(2, 2, dtype=bool))


def in_layout(matrix, layout):
    blocksize = (2, 2) if layout in ("bsr", "bsc") else None
    return matrix.to_sparse(layout=getattr(torch, f"sparse_{layout}"), blocksize=blocksize)


def assert_same(actual, expected):
    torch.testing.assert_close(actual.to_dense(), expected.to_dense())


def rebuilt(tensor, values):
    """The sparse tensor with other values."""
    if tensor.is_sparse:
        return torch.sparse_coo_tensor(tensor.indices(), values, tensor.shape, is_coalesced=True)
    constructor = getattr(torch, f"{tensor.layout}_tensor".removeprefix("torch."))
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return constructor(tensor.crow_indices(), tensor.col_indices(), values, tensor.shape)
    return constructor(tensor.ccol_indices(), tensor.row_indices(), values, tensor.shape)


def assert_like_dense(function, reference, layout, *inputs):
    """Compares results and gradients. The inputs that have zeros are made sparse for `function`,
    which builds them from their values, and their gradients are those at their entries."""
    given = [x if x.all() else in_layout(x, layout) for x in inputs]
    is_sparse = [x.layout is not torch.strided for x in given]
    ours = [
        (x.values() if own else x).clone().requires_grad_()
        for x, own in zip(given, is_sparse, strict=True)
    ]
    theirs = [x.detach().requires_grad_() for x in inputs]

    def whole(parts):
        return [
            rebuilt(x, part) if own else part
            for x, part, own in zip(given, parts, is_sparse, strict=True)
        ]

    actual = compiled(lambda *parts: function(*whole(parts)))(*ours)
    expected = (reference or function)(*theirs)
    assert_same(actual, expected)
    with torch.no_grad():
        assert_same(compiled(function)(*given), expected)

    weights = torch.randn_like(expected)
    if actual.layout is not torch.strided:
        weights = weights * (expected != 0)
    gradients = whole(torch.autograd.grad(actual, ours, weights))
    for x, gradient, wanted in zip(
        inputs, gradients, torch.autograd.grad(expected, theirs, weights), strict=True
    ):
        assert_same(gradient, torch.where(x != 0, wanted, 0))
    return actual


def outcome(net, inputs):
    """The results of a module, and the gradients of its inputs and parameters."""
    inputs = [x.detach().clone().requires_grad_() if x.requires_grad else x for x in inputs]
    torch.manual_seed(1)
    results = [x for x in tree_leaves(net(*inputs)) if isinstance(x, torch.Tensor)]
    assert all(type(x) is torch.Tensor for x in results)
    losses = [(x.to_dense() * torch.randn(x.shape)).sum() for x in results if x.requires_grad]
    if losses:
        sum(losses).backward()
    gradients = [x.grad for x in (*inputs, *net.parameters()) if x.requires_grad]
    return [(x.layout, x.requires_grad) for x in results], [
        None if x is None else x.detach().to_dense() for x in (*results, *gradients)
    ]


def assert_does_as_eager(module, *inputs):
    module = module if isinstance(module, torch.nn.Module) else Function(module)
    kinds, ours = outcome(spardial.torch.compile(copy.deepcopy(module)), inputs)
    eager_kinds, theirs = outcome(copy.deepcopy(module), inputs)
    assert kinds == eager_kinds
    torch.testing.assert_close(ours, theirs, equal_nan=True)


def sizes_of_results(function):
    """The shape of each tensor with memory of its own that PyTorch makes during the call."""
    shapes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            result = operator(*args, **(kwargs or {}))
            if type(result) is torch.Tensor and result.layout is torch.strided:
                if all(result.stride()):
                    shapes.append(result.shape)
            return result

    with Watch():
        function()
    return shapes
