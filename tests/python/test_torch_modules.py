"""A compiled module behaves as the module does, however it is written or changed."""

import copy
import gc
import io
import types
import weakref

import numpy as np
import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint
from torch_support import (
    LAYOUTS,
    Function,
    assert_does_as_eager,
    assert_same,
    compiled,
    dense,
    holed,
    in_layout,
)

import spardial

with_torchscript = pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="no TorchScript")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


class Layer(nn.Module):
    def __init__(self, matrix, held_as="buffer"):
        super().__init__()
        if held_as == "buffer":
            self.register_buffer("matrix", matrix)
        else:
            self.matrix = nn.Parameter(matrix) if held_as == "parameter" else matrix
        self.scale = 1.0

    def forward(self, x):
        return (self.matrix @ x) * self.scale


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("held_as", ["buffer", "parameter", "attribute"])
def test_a_module_may_hold_sparse_tensors(held_as, layout):
    A, x = holed(6, 8), dense(8, 3)
    layer = Layer(in_layout(A, layout), held_as)
    for _ in range(2):
        result = spardial.torch.compile(layer)(x)
        assert_same(result, A @ x)
        if held_as == "parameter":
            result.sum().backward()
    if held_as == "parameter":
        assert_same(layer.matrix.grad.to_dense() * (A != 0), 2 * (A != 0) * x.sum(1))


def test_changes_to_the_module_are_seen():
    A, B, x = holed(6, 8), holed(6, 8), dense(8, 3)
    layer = Layer(A.to_sparse_csr())
    net = spardial.torch.compile(layer)
    assert_same(net(x), A @ x)
    layer.matrix.values().mul_(2)
    assert_same(net(x), 2 * A @ x)
    layer.matrix = B.to_sparse_csr()
    assert_same(net(x), B @ x)
    layer.scale = 3.0
    assert_same(net(x), 3 * B @ x)
    layer.matrix = B.to_sparse_coo()
    assert_same(net(x), 3 * B @ x)
    layer.matrix.add_(A.to_sparse_coo())
    assert_same(net(x), 3 * (A + B) @ x)
    layer.register_forward_hook(lambda module, inputs, result: result.flip(0))
    assert_same(net(x), (3 * (A + B) @ x).flip(0))


def test_other_shapes_and_entries_need_no_new_kernels():
    def kernels_after(rows, columns):
        A, x = holed(rows, columns), dense(columns, 3).requires_grad_()
        result = compiled(lambda A, x: (A @ x).relu())(A.to_sparse_csr(), x)
        assert_same(result, (A @ x).relu())
        result.sum().backward()
        stats = spardial.stats()
        return stats.compiled + stats.disk_hits + stats.precompiled_hits

    assert kernels_after(6, 8) == kernels_after(10, 12) == kernels_after(14, 4)


def test_a_tensor_that_forward_creates_starts_anew_at_each_call():
    def function(S, X):
        total = torch.Tensor([0.0])
        total += (S @ X).sum()
        return total

    S, net = torch.tensor([[1.0, 2], [0, 3]]).to_sparse_csr(), compiled(function)
    assert [net(S, torch.ones(2, 1)).item() for _ in range(3)] == [6, 6, 6]


args, cfg = types.SimpleNamespace(tau=1.0), {"tau": 1.0}


def test_globals_and_numpy_attributes_are_read_at_each_call(monkeypatch):
    class Scaled(Layer):
        def forward(self, x):
            return self.matrix @ x * args.tau * cfg["tau"] * float(self.scale[0])

    A, x = holed(6, 8), dense(8, 3)
    layer = Scaled(A.to_sparse_csr())
    layer.scale, net = np.ones(1), spardial.torch.compile(layer)
    assert_same(net(x), A @ x)
    monkeypatch.setattr(args, "tau", 2.0)
    assert_same(net(x), 2 * A @ x)
    monkeypatch.setitem(cfg, "tau", 3.0)
    assert_same(net(x), 6 * A @ x)
    layer.scale[0] = 5
    assert_same(net(x), 30 * A @ x)


def test_a_flag_that_forward_toggles_alternates():
    class Toggling(Layer):
        is_negated = False

        def forward(self, x):
            self.is_negated = not self.is_negated
            return -(self.matrix @ x) if self.is_negated else self.matrix @ x

    A, x = holed(6, 8), dense(8, 3)
    net = spardial.torch.compile(Toggling(A.to_sparse_csr()))
    for sign in -1, 1, -1, 1:
        assert_same(net(x), sign * A @ x)
        assert net.is_negated == (sign < 0)


def test_numpy_draws_anew_at_each_call():
    A, net = holed(6, 8), compiled(lambda A: A @ torch.from_numpy(np.random.rand(8, 3)))
    np.random.seed(0)
    results = [net(A.to_sparse_csr()) for _ in range(2)]
    for result, draw in zip(results, np.random.RandomState(0).rand(2, 8, 3), strict=True):
        assert_same(result, A @ torch.from_numpy(draw))


@pytest.mark.parametrize("on", ["compiled", "module", "first", "second"])
def test_a_backward_hook_that_is_added_after_the_first_call_fires(on):
    A, B, x, seen = holed(6, 8), holed(4, 6), dense(8, 3).requires_grad_(), []
    net = spardial.torch.compile(nn.Sequential(Layer(A.to_sparse_csr()), Layer(B.to_sparse_coo())))
    net(x).sum().backward()
    target = {"compiled": net, "module": net.module, "first": net[0], "second": net[1]}[on]
    target.register_full_backward_hook(lambda _, inputs, outputs: seen.append(inputs[0]))
    net(x).sum().backward()
    ones = torch.ones(4, 3, dtype=torch.float64)
    (gradient,) = seen
    assert_same(gradient, B.T @ ones if on == "second" else A.T @ B.T @ ones)
    assert_same(x.grad, 2 * A.T @ B.T @ ones)


@pytest.mark.parametrize(
    "function",
    [
        lambda W, X: W.to_sparse() @ X,
        lambda W, X: W.to_sparse_csr() @ X,
        lambda W, X: (2 * W.to_sparse()).t() @ X[:6],
        lambda W, X: (W.to_sparse() * (X[:6] @ X.T)) @ X,
        lambda W, X: torch.sparse.mm(W.to_sparse(), X),
        lambda W, X: X[:6, :1] @ X.T[:1] + W.to_sparse(),
    ],
)
def test_the_gradient_at_the_zeros_of_a_tensor_that_is_made_sparse_is_eagers(function):
    assert_does_as_eager(function, holed(6, 8).requires_grad_(), dense(8, 3).requires_grad_())


def perceptron():
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))


@pytest.mark.parametrize("is_inside", [False, True])
def test_checkpoints_are_the_plain_modules(is_inside):
    def placed(module):
        return nn.ModuleDict({"body": module}) if is_inside else module

    plain, net = placed(perceptron()), placed(spardial.torch.compile(perceptron()))
    assert list(net.state_dict()) == list(plain.state_dict())
    assert list(dict(net.named_parameters())) == list(dict(plain.named_parameters()))
    net.load_state_dict(plain.state_dict())
    torch.testing.assert_close(net.state_dict(), plain.state_dict())
    other = placed(perceptron())
    other.load_state_dict(net.state_dict())
    torch.testing.assert_close(other.state_dict(), plain.state_dict())

    # Release 0.3.0 kept the module as a child of this name.
    source = perceptron()
    stored = placed(nn.ModuleDict({"module": source})).state_dict()
    keys = list(stored)
    net.load_state_dict(stored)
    torch.testing.assert_close(net.state_dict(), placed(source).state_dict())
    assert list(stored) == keys


def test_a_child_that_is_itself_called_module_keeps_its_keys():
    plain, net = (nn.ModuleDict({"module": perceptron()}) for _ in range(2))
    for stored in plain, nn.ModuleDict({"module": plain}):
        spardial.torch.compile(net).load_state_dict(stored.state_dict())
        torch.testing.assert_close(net.state_dict(), plain.state_dict())


def test_attributes_are_the_plain_modules_and_survive_copies():
    A, x = holed(6, 8), dense(8, 3)
    layer = Layer(A.to_sparse_coo())
    net = spardial.torch.compile(layer)
    net.scale, net.extra = 2.0, nn.Linear(2, 2)
    assert (net.module, layer.scale, net.matrix) == (layer, 2.0, layer.matrix)
    assert net.eval() is net and not layer.extra.training
    file = io.BytesIO()
    torch.save(net, file)
    for other in copy.deepcopy(net), torch.load(io.BytesIO(file.getvalue()), weights_only=False):
        assert_same(other(x), 2 * A @ x)
        other.scale = 3.0
        assert_same(other(x), 3 * A @ x)
    assert_same(net(x), 2 * A @ x)


def test_forward_can_be_replaced_by_a_function_that_calls_it():
    A, x = holed(6, 8), dense(8, 3)
    net = spardial.torch.compile(Layer(A.to_sparse_csr()))
    forward = net.forward
    net.forward = lambda x: 2 * forward(x)
    assert_same(net(x), 2 * A @ x)


def test_a_graph_that_reads_stored_values_follows_their_number():
    net = compiled(lambda A: A.values().view(1, A._nnz()))
    for A in holed(6, 8), torch.eye(6, 8, dtype=torch.float64):
        assert_same(net(A.to_sparse_csr()), A[A != 0][None])


class Ordinary(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(5, 3), nn.Linear(3, 3)])
        self.after = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(3), nn.Dropout(0.5))

    def forward(self, x, adjacency, *, temperature=1.0):
        assert adjacency.shape[0] == len(x) and adjacency.layout == torch.sparse_csr
        total = torch.zeros(x.size(0), 3, dtype=x.dtype, device=x.device)
        for layer in self.layers:
            x = self.after(torch.sparse.mm(adjacency, layer(x)))
            total += x
        total[:, 0] = 1
        return {"scores": (total / temperature).softmax(dim=1), "best": total.max(1).values}


def test_an_ordinary_module_trains_and_evaluates_as_in_eager_pytorch():
    eager, x, adjacency = Ordinary().double(), dense(8, 5), holed(8, 8).to_sparse_csr()
    net = spardial.torch.compile(copy.deepcopy(eager))
    for training in True, True, False:
        results = []
        for model in net, eager:
            torch.manual_seed(1)
            results.append(model.train(training)(x, adjacency, temperature=2.0))
            results[-1]["scores"][:, 1].sum().backward()
        torch.testing.assert_close(*results)
    torch.testing.assert_close(net.module.state_dict(), eager.state_dict())
    torch.testing.assert_close(*([p.grad for p in model.parameters()] for model in (net, eager)))


def test_no_kernel_is_moved_past_a_write_to_its_operand():
    def function(A, x):
        product = A @ x
        x.zero_()
        return product * 2.0

    A, x = holed(6, 8), dense(8, 3)
    assert_same(compiled(function)(A.to_sparse_csr(), x.clone()), 2 * A @ x)


def test_a_module_may_branch_on_data():
    net = compiled(lambda A, x: A @ x if x.sum() > 0 else (A @ x)[x[:6, 0] < -0.5])
    A, x = holed(6, 8), dense(8, 3).abs()
    assert_same(net(A.to_sparse_csr(), x), A @ x)
    assert_same(net(A.to_sparse_csr(), -x), (A @ -x)[x[:6, 0] > 0.5])


def test_a_module_may_keep_a_tensor_for_later():
    class Keeper(Layer):
        def forward(self, x):
            self.last = super().forward(x)
            return -self.last

    A = holed(6, 8)
    net = spardial.torch.compile(Keeper(A.to_sparse_csr()))
    for x in dense(3, 8, 3):
        assert_same(net(x), -A @ x)
        assert_same(net.module.last + 1, A @ x + 1)


def test_no_grad_and_inference_mode_hold():
    def function(A, x):
        with torch.no_grad():
            fixed = A @ x
        return fixed * (A @ x)

    A, x = holed(6, 8), dense(8, 3).requires_grad_()
    net = compiled(function)
    gradient = torch.autograd.grad(net(A.to_sparse_csr(), x).sum(), x)[0]
    assert_same(gradient, A.T @ A @ x)
    with torch.inference_mode():
        assert_same(net(A.to_sparse_csr(), x), (A @ x) ** 2)


def test_inputs_and_modules_are_not_kept_alive():
    A = holed(6, 8).to_sparse_csr()
    net = compiled(torch.mm)
    net(A, dense(8, 3))
    matrix, module = weakref.ref(A), weakref.ref(net.module)
    del A
    gc.collect()
    assert matrix() is None
    del net
    gc.collect()
    assert module() is None


class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda context, x: 2 * x)
    backward = staticmethod(lambda context, gradient: 2 * gradient)


@pytest.mark.parametrize(
    "function",
    [
        lambda A, x: Doubled.apply(A @ x),
        lambda A, x: A @ Doubled.apply(x),
        lambda A, x: Doubled.apply(y := (A @ x).relu()) * y,
        lambda A, x: Doubled.apply(x[torch.tensor([1, 1, 5])] * x[0]),
        lambda A, x: checkpoint(lambda y: (A.t() @ y).tanh(), A @ x, use_reentrant=False),
        lambda A, x: checkpoint(lambda y: (A.t() @ y).tanh(), A @ x, use_reentrant=True),
        pytest.param(lambda A, x: torch.jit.script(nn.Tanh())(A @ x), marks=with_torchscript),
        lambda A, x: torch.cat([A @ x, x]),
        lambda A, x: (A @ x).add_(1).mul_(x[0]).relu_(),
        lambda A, x: A.clone().mul_(2).t() @ x[:6],
        lambda A, x: (A @ x, [{"twice": A * 2}]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_what_has_no_kernel_runs_in_pytorch(function):
    assert_does_as_eager(function, holed(6, 8).to_sparse_csr(), dense(8, 3).requires_grad_())


@pytest.mark.parametrize(
    "function",
    [
        lambda A, x: torch.cumsum(A, 0),
        lambda A, x: A.exp(),
        lambda A, x: A + 1,
        lambda A, x: A @ x.T,
        lambda A, x: torch.sparse.mm(A, x, "median"),
        lambda A, x: x.index_select(0, torch.tensor([8])),
        lambda A, x: x[torch.tensor([0, 1])] + x,
    ],
)
def test_an_error_is_eager_pytorchs(function):
    inputs = holed(6, 8).to_sparse_csr(), dense(8, 3).requires_grad_()
    with pytest.raises((RuntimeError, IndexError)) as eager:
        function(*inputs)
    with pytest.raises(eager.type) as ours:
        compiled(function)(*inputs)
    assert str(ours.value) == str(eager.value)


def test_a_sparse_tensor_with_an_index_out_of_range_is_refused():
    A = torch.sparse_csr_tensor([0, 1], [7], [1.0], (1, 2), check_invariants=False)
    with pytest.raises(spardial.StructureError) as error:
        compiled(torch.mv)(A, torch.ones(2))
    assert isinstance(error.value, RuntimeError)


def test_a_module_may_keep_a_sparse_tensor_and_read_it_later():
    class Cached(Layer):
        doubled = None

        def forward(self, x):
            if self.doubled is None:
                self.doubled, self.first = 2 * self.matrix, x + 0
            return self.doubled @ x + self.doubled @ self.first

    A, xs = holed(6, 8), dense(3, 8, 3)
    net = spardial.torch.compile(Cached(A.to_sparse_csr()))
    for x in xs:
        assert_same(net(x), 2 * A @ (x + xs[0]))


def test_a_graph_that_asks_for_strides_follows_them():
    net = compiled(lambda x: x * x.stride(0))
    for x in dense(3, 3), dense(3, 3).T:
        assert_same(net(x), x * x.stride(0))


def test_long_chains_and_shared_values_stay_small():
    def function(S, x, d):
        for _ in range(600):
            S = -S
        for _ in range(40):
            d = d * d
        return (S * d) @ x

    A, x, d = holed(6, 8), dense(8).requires_grad_(), torch.ones(6, 8, dtype=torch.float64)
    result = compiled(function)(A.to_sparse_csr(), x, d)
    assert_same(result, A @ x)
    assert_same(torch.autograd.grad(result.sum(), x)[0], A.sum(0))


def smoothed(x):
    sources, targets = torch.tensor([[0, 1, 2, 2], [1, 2, 0, 1]], device=x.device)
    return torch.zeros_like(x).index_add(0, targets, x[sources].tanh()) @ x.T @ x


def tangent(net, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(net(forward_ad.make_dual(x, x.flip(0)))).tangent


@pytest.mark.parametrize(
    "use",
    [
        tangent,
        lambda net, x: torch.autocast("cpu")(net)(x.float()),
        lambda net, x: torch.vmap(net)(torch.stack([x, -x])),
        lambda net, x: torch.func.jacrev(net)(x),
        lambda net, x: torch.tensor(net(x.to("meta")).shape),
        pytest.param(lambda net, x: torch.jit.trace(net, x)(-x), marks=with_torchscript),
    ],
)
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit")
def test_pytorchs_own_modes_and_transforms_work(use):
    x = dense(3, 2)
    torch.testing.assert_close(use(compiled(smoothed), x), use(Function(smoothed), x))


@pytest.mark.parametrize("function", [torch.mm, lambda A, x: (A @ x + x[0]).relu()])
def test_second_derivatives_pass_through_sparse_products(function):
    A, net = holed(6, 8).to_sparse_csr(), compiled(function)
    assert torch.autograd.gradgradcheck(lambda x: net(A, x) ** 2, dense(8, 3).requires_grad_())
