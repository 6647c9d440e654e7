"""The packed weights of a pruned Linear, and its kernels with their bias and activation."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from .. import engine
from .. import expression as ex
from . import _results
from ._lazy import thread
from ._types import name_of

_MAX_ENTRIES = 2**31 - 1
# The kernel takes so many tokens at a time.
_DENSE_WIDTH = 64

# Within the limit, the normal distribution is 1/2 + x * P(x^2) / Q(x^2). The coefficients fall in
# degree, and Q leads with 1. They give GELU to 1.2e-6 in single precision, as PyTorch does.
_NORMAL_LIMIT = 5.2
_NORMAL_P = (11.915856, 646.8998, 10088.361, 94141.08, 679301.2)
_NORMAL_Q = (234.17276, 5229.1064, 69383.24, 519745.2, 1702760.0)


def _relu(x: ex.Symbol) -> ex.Symbol:
    return ex.select(x < 0.0, 0.0, x)


def _gelu(x: ex.Symbol) -> ex.Symbol:
    square = x * x
    p, q = square * _NORMAL_P[0] + _NORMAL_P[1], square + _NORMAL_Q[0]
    for coefficient in _NORMAL_P[2:]:
        p = p * square + coefficient
    for coefficient in _NORMAL_Q[1:]:
        q = q * square + coefficient
    return ex.select(square < _NORMAL_LIMIT**2, square * p / q + 0.5 * x, _relu(x))


def _gelu_by_tanh(x: ex.Symbol) -> ex.Symbol:
    # (1 + tanh(u)) / 2 is the logistic function of 2u.
    return x / (1.0 + ex.call("exp", x * (1.0 + 0.044715 * x * x) * -math.sqrt(8 / math.pi)))


_ACTIVATIONS: dict[str, Callable[[ex.Symbol], ex.Symbol]] = {
    "relu": _relu,
    "silu": lambda x: x / (1.0 + ex.call("exp", -x)),
    "gelu": _gelu,
    "gelu_tanh": _gelu_by_tanh,
}


def can_fuse(activation: str, dtype: torch.dtype) -> bool:
    return activation in _ACTIVATIONS and (activation != "gelu" or dtype is torch.float32)


@functools.cache
def _executable(dtype: torch.dtype, has_bias: bool, activation: str | None) -> engine.Executable:
    """Takes the weights, the input, the output and any bias, of any extents."""
    graph, name = engine.Graph(), name_of(dtype)
    weights = graph.argument(engine.Type("csr", name, (3, 2)))
    shapes = [(5, 2), (5, 3), *([(3,)] if has_bias else [])]
    x, y, *bias = (graph.argument(engine.Type("dense", name, shape)) for shape in shapes)
    value = ex.product(x, ex.transpose(weights))
    value = ex.add(value, *bias) if bias else value
    graph.store(ex.map(_ACTIVATIONS[activation], value) if activation else value, y)
    executable = engine.Executable(graph, [weights, x, y, *bias], [])
    executable.accept_any_extents()
    return executable


def count_entries(weight: torch.Tensor) -> int:
    return int(np.count_nonzero(weight.detach().bool().cpu().numpy()))


def is_faster(outputs: int, inputs: int, entries: int, tokens: int) -> bool:
    """Compares rough times in nanoseconds. Nothing is timed, so every run chooses alike."""
    dense = outputs * inputs * (tokens + 6) / 48
    return 25_000 + (0.75 * entries + 8 * (outputs + inputs)) * -(-tokens // 16) < dense


def is_worth_packing(weight: torch.Tensor) -> bool:
    if weight.dim() != 2:
        return False
    (outputs, inputs), entries = weight.shape, count_entries(weight)
    return 0 < entries <= _MAX_ENTRIES and is_faster(outputs, inputs, entries, 4096)


class PackedWeight:
    """A copy of a weight's nonzero entries. It never changes, so threads may share it."""

    def __init__(self, weight: torch.Tensor) -> None:
        weight = weight.detach().contiguous()
        self.outputs, self.inputs = weight.shape
        self.dtype = weight.dtype
        places = np.flatnonzero(weight.bool().numpy())
        self.entries = len(places)
        self._places = torch.from_numpy(places).to(
            torch.int32 if weight.numel() <= _MAX_ENTRIES else torch.int64
        )
        self._values = weight.view(-1).index_select(0, self._places)
        offsets = np.searchsorted(places, np.arange(self.outputs + 1) * self.inputs)
        columns = (places % self.inputs).astype(np.int32)
        matrix = engine.compressed(
            "csr", weight.shape, offsets.astype(np.int32), columns, self._values.numpy()
        )
        self._matrix = engine.optimize(matrix, _DENSE_WIDTH)
        #: Whether a NaN or an infinity in any input shows in some output.
        self.reads_all_inputs = bool(np.bincount(columns, minlength=self.inputs).all())

    def equals(self, weight: torch.Tensor) -> bool:
        return (
            weight.shape == (self.outputs, self.inputs)
            and weight.dtype is self.dtype
            and torch.equal(weight.detach().reshape(-1).index_select(0, self._places), self._values)
            and count_entries(weight) == self.entries
        )

    def apply(
        self, x: torch.Tensor, bias: torch.Tensor | None = None, activation: str | None = None
    ) -> torch.Tensor:
        """activation(linear(x, weight, bias)), unseen by autograd."""
        *leading, inputs = x.shape
        y = _results.empty((*leading, self.outputs), self.dtype)
        x = x.contiguous()
        arrays = [x, y] if len(leading) == 1 else [x.view(-1, inputs), y.view(-1, self.outputs)]
        if bias is not None:
            arrays.append(bias.contiguous())
        executable = _executable(self.dtype, bias is not None, activation)
        if thread.log:
            thread.log.launch(executable, [self._matrix, *map(to_dlpack, arrays)])
            thread.log.step(y, f"packed_linear_{activation}" if activation else "packed_linear", [])
        executable(self._matrix, *map(to_dlpack, arrays))
        return y
