"""Autograd sees every tensor that the program holds, though kernels pass many by."""

import gc
import threading
import weakref

import pytest
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torch_support import Function, assert_does_as_eager, compiled, dense

SOURCES, TARGETS = torch.randint(6, (2, 20), generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def features():
    return dense(6, 4).requires_grad_()


def total(messages):
    return messages.new_zeros(6, 4).index_add_(0, TARGETS, messages)


def greatest(messages):
    index = TARGETS[:, None].expand_as(messages)
    return messages.new_zeros(6, 4).scatter_reduce_(0, index, messages, "amax")


# Each gives a result, and a tensor that its kernel has passed by.
TAPS = {
    "gather": lambda x: (total(m := x[SOURCES]), m),
    "message": lambda x: (total(m := x[SOURCES] * 2), m),
    "earlier": lambda x: (total((v := x[SOURCES] - x[TARGETS]) * v).sin(), v),
    "maximum": lambda x: (greatest((m := x[SOURCES]).tanh()), m),
    "view": lambda x: ((m := x[SOURCES].exp()).view(-1, 2, 2).sum(-1), m),
    "stored": lambda x: (((m := x[SOURCES]) * x[TARGETS]).sin(), m),
    "neighbours": lambda x: (functional.linear(s := total(x[SOURCES]), x[:2]), s),
    "scores": lambda x: ((h := x.repeat(3000, 1).view(-1, 2, 2) * x[0].view(2, 2)).sum(-1), h),
}


def assert_same_outcome(use, function):
    x = features()
    torch.testing.assert_close(*(use(net, x.clone()) for net in (compiled(function), function)))


@pytest.mark.parametrize("name", TAPS)
def test_a_tensor_that_was_passed_by_has_its_gradients(name):
    def use(net, x):
        result, tap = net(x)
        tap.retain_grad()
        (first,) = torch.autograd.grad(result.square().sum() + tap.sum(), tap, create_graph=True)
        second = torch.autograd.grad(first.square().sum() + result.sum(), x)
        return tap.detach(), tap.tolist()[0], first, second, tap.grad

    assert_same_outcome(use, TAPS[name])


@pytest.mark.parametrize("name", TAPS)
def test_a_hook_changes_the_gradient_of_a_tensor_that_was_passed_by(name):
    def function(x):
        result, tap = TAPS[name](x)
        result = result.cos()
        tap.register_hook(lambda gradient: gradient.flip(0))
        return result

    assert_does_as_eager(function, features())


def test_forces_are_differentiated_inside_forward():
    def function(x):
        energy, distances = TAPS["earlier"](x)
        return torch.autograd.grad(energy.sum(), distances, create_graph=True)

    assert_does_as_eager(function, features())


def energy_and_forces(x):
    energy, distances = TAPS["earlier"](x)
    return torch.autograd.grad(energy.sum(), x)[0], distances.detach()


def test_a_tensor_that_was_passed_by_is_read_after_its_graph_is_freed():
    assert_same_outcome(lambda net, x: net(x), energy_and_forces)


@pytest.mark.parametrize(
    "function", [energy_and_forces, lambda x: TAPS["maximum"](x)[0].sum().backward()]
)
def test_torchdynamo_leaves_the_kernels_gradients_alone(function):
    torch.compiler.reset()
    inputs = [x := features(), x.detach().clone().requires_grad_()]
    nets = torch.compile(function, backend="spardial"), function
    torch.testing.assert_close(*((net(x), x.grad) for net, x in zip(nets, inputs, strict=True)))


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.share_memory_(),
        lambda m: m.copy_(torch.from_dlpack(torch.utils.dlpack.to_dlpack(m)) + 1),
        lambda m: setattr(m, "data", torch.ones(3, 2).double()),
        lambda m: m.unsqueeze_(0),
        lambda m: m.t_(),
        lambda m: m.detach_().resize_(5, 4),
    ],
)
def test_a_tensor_that_was_passed_by_can_be_changed(change):
    def use(net, x):
        tap = net(x)[1]
        change(tap)
        return tap.shape, tap.stride(), tap * 1

    assert_same_outcome(use, TAPS["message"])


class Tripled(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.mark_dirty(x)
        return x.mul_(3)

    @staticmethod
    def backward(context, gradient):
        return 3 * gradient


class StraightThrough(torch.autograd.Function):
    forward = staticmethod(lambda context, hard, soft: hard.clone())
    backward = staticmethod(lambda context, gradient: (None, gradient))


def written_after_a_checkpoint(x):
    h = x * 1
    h += total(checkpoint(torch.sin, h[SOURCES] * h[TARGETS], use_reentrant=True))
    return h


@pytest.mark.parametrize(
    "function",
    [
        written_after_a_checkpoint,
        lambda x: total(Tripled.apply(x[SOURCES] * 2)),
        lambda x: StraightThrough.apply(torch.ones(20, 4).double(), x[SOURCES].tanh()),
    ],
)
def test_custom_functions_take_lazy_tensors(function):
    assert_does_as_eager(function, features())


@pytest.mark.parametrize("name", [*TAPS, "words"])
def test_batches_of_gradients(name):
    words = dense(1100, 516) * (torch.rand(1100, 516) < 0.02)

    def function(x):
        if name == "words":
            return functional.linear(words, x.repeat(3, 129))[:2, :2]
        return TAPS[name](x)[0][:3]

    def use(net, x):
        return torch.autograd.functional.jacobian(net, x, vectorize=True)

    assert_same_outcome(use, function)


def test_a_lazy_tensor_keeps_its_attributes():
    def function(x):
        messages = x[SOURCES]
        messages.tag = 1
        return messages

    assert compiled(function)(features()).tag == 1


def test_what_the_program_holds_is_computed_though_forward_raises():
    kept, x = [], dense(6, 4)

    def function(x):
        kept.append(x[SOURCES])
        raise ValueError

    with pytest.raises(ValueError):
        compiled(function)(x)
    expected = x[SOURCES]
    x.zero_()
    assert torch.equal(kept[0], expected)


def test_a_backward_pass_inside_forward_does_not_change_what_was_gathered():
    def function(x):
        x = x.detach().requires_grad_()
        x.sum().backward()
        gathered = x.grad[SOURCES]
        x.sum().backward()
        return gathered

    assert_does_as_eager(function, features())


def test_a_write_by_another_thread_is_an_error_and_not_a_wrong_result():
    def function(x):
        messages = x[SOURCES] * 2
        writer = threading.Thread(target=x.zero_)
        writer.start()
        writer.join()
        return messages

    with pytest.raises(RuntimeError, match="written before the operator ran"):
        compiled(function)(dense(6, 4))


@pytest.mark.parametrize("name", TAPS)
def test_no_graph_waits_for_the_garbage_collector(name):
    net, x = compiled(Function(TAPS[name])), features()
    gc.disable()
    try:
        net(x)
        held = weakref.ref(x)
        del x
        assert held() is None
    finally:
        gc.enable()
