"""Reductions of a formula over a graph's edges, with their gradients.

They are written like an einsum. A tensor's first subscript is i or j for the nodes at either end of
an edge, or e for the edge, or it has none of these. The subscripts h and k follow. The gradient of
such a sum is another one, so derivatives of any order come free.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .. import engine
from .. import expression as ex
from .._core import Ends
from . import _edge_formulas as formulas
from . import _results
from ._ambient import has_memory, needs_gradient, untraced
from ._edge_formulas import Formula
from ._edges import nodes_of
from ._lazy import thread
from ._sparse import to_array
from ._types import name_of


class Edges(NamedTuple):
    #: By subscript: i, and maybe j.
    ends: dict[str, Ends]
    #: The extent of every subscript.
    extents: dict[str, int]


class Term(NamedTuple):
    formula: Formula
    #: The subscripts of each input.
    inputs: tuple[str, ...]


_MONOIDS: dict[str, tuple[Any, ...]] = {
    "sum": (),
    "amax": (lambda a, b: ex.select((a < b) | ex.call("not_equal", b, b), b, a), -math.inf),
    "amin": (lambda a, b: ex.select((b < a) | ex.call("not_equal", b, b), b, a), math.inf),
}


class _Kernel:
    """It sums only over the last dense subscript. PyTorch does the rest, on a result for rows."""

    def __init__(self, term: Term, output: str, reduction: str, dtype: torch.dtype) -> None:
        used = "".join(term.inputs)
        dense = "".join(label for label in "hk" if label in used)
        self.rows = output[:1] if output[:1] in tuple("ije") else "i"
        self.stored = self.rows + (dense if dense[-1:] in output else dense[:-1])
        self.summed = [axis for axis, label in enumerate(self.stored) if label not in output]
        #: The dense subscripts that no input has. The term is constant along them.
        self.absent = [label for label in "hk" if label not in dense]

        pairs = "ij" if self.rows == "e" else "e" + ("j" if self.rows == "i" else "i")
        graph = engine.Graph()
        arguments = [graph.argument(engine.Type("incidence", "int32", (2, 2, 2)))]
        for labels in (*term.inputs, self.stored):
            arguments.append(
                graph.argument(engine.Type("dense", name_of(dtype), [2] * len(labels)))
            )
        terms = ex.map_indexed(
            f"{self.rows}{pairs},{','.join(term.inputs)}->{self.rows}{dense}{pairs}",
            lambda _, *inputs: formulas.emit(term.formula, inputs),
            *arguments[:-1],
        )
        graph.store(ex.reduce(terms, len(self.stored), *_MONOIDS[reduction]), arguments[-1])
        self.executable = engine.Executable(graph, arguments, [])
        self.executable.accept_any_extents()

    def incidence(self, edges: Edges) -> engine.Tensor:
        ends, extents = edges
        if self.rows == "e":
            second = "j" if "j" in ends else "i"
            return ends["i"].by_edges(extents["i"], extents[second], ends[second])
        # One grouping with the other ends serves every kernel of a layer.
        other = "j" if self.rows == "i" else "i"
        return ends[self.rows].by_nodes(extents[self.rows], extents.get(other, 0), ends.get(other))


_kernel = functools.lru_cache(maxsize=1024)(_Kernel)


def _run(
    edges: Edges, term: Term, output: str, tensors: Sequence[torch.Tensor], reduction: str = "sum"
) -> torch.Tensor:
    dtype, extents = tensors[0].dtype, edges.extents
    kernel = _kernel(term, output, reduction, dtype)
    result = _results.empty([extents[label] for label in kernel.stored], dtype)
    operands = kernel.incidence(edges), *[x.contiguous() for x in tensors], result
    if thread.log:
        thread.log.launch(kernel.executable, (operands[0], *map(to_array, operands[1:])))
    kernel.executable(operands[0], *map(to_array, operands[1:]))
    if kernel.summed:
        result = result.sum(kernel.summed)
    if absent := [label for label in kernel.absent if label in extents]:
        result = result * math.prod(extents[label] for label in absent if label not in output)
        shape = [1 if label in absent else extents[label] for label in output]
        result = result.view(shape).expand([extents[label] for label in output]).clone()
    return result


def _total_in_pytorch(
    edges: Edges, term: Term, output: str, tensors: Sequence[torch.Tensor]
) -> torch.Tensor:
    """For a batch of gradients, which only PyTorch's own operators can read."""
    ends, extents = edges

    def at_edges(tensor: torch.Tensor, labels: str) -> torch.Tensor:
        if labels[:1] in ends:
            tensor = tensor.index_select(0, nodes_of(ends[labels[0]]))
            labels = "e" + labels[1:]
        return tensor.reshape([extents[label] if label in labels else 1 for label in "ehk"])

    terms = formulas.evaluate(term.formula, [*map(at_edges, tensors, term.inputs)])
    terms = terms.expand([extents.get(label, 1) for label in "ehk"])
    kept = output.replace("i", "e").replace("j", "e")
    for axis in 2, 1, 0:
        terms = terms if "ehk"[axis] in kept else terms.sum(axis)
    if output[:1] not in ends:
        return terms
    zeros = torch.zeros([extents[label] for label in output], dtype=terms.dtype)
    return zeros.index_add(0, nodes_of(ends[output[0]]), terms)


def _read_by_gradients(term: Term, tensors: Sequence[torch.Tensor]) -> set[int]:
    count = len(tensors)
    found = (
        formulas.gradient(term.formula, k, count) for k in range(count) if tensors[k].requires_grad
    )
    return {k for gradient in found if gradient for k in gradient[1] if k < count}


def _gradients(
    edges: Edges, term: Term, output: str, tensors: Sequence[Any], wanted: Sequence[bool]
) -> list[torch.Tensor | None]:
    """The last of the tensors is the result's gradient."""
    subscripts = (*term.inputs, output)
    add_up = total if has_memory(tensors[-1]) else _total_in_pytorch
    gradients: list[torch.Tensor | None] = [None] * len(wanted)
    for position, is_wanted in enumerate(wanted):
        if is_wanted and (found := formulas.gradient(term.formula, position, len(term.inputs))):
            formula, read = found
            own = Term(formula, tuple([subscripts[k] for k in read]))
            gradients[position] = add_up(
                edges, own, subscripts[position], [tensors[k] for k in read]
            )
    return gradients


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, edges: Edges, term: Term, output: str, read: set[int], *tensors: torch.Tensor
    ) -> torch.Tensor:
        context.set_materialize_grads(False)
        context.sum = edges, term, output
        context.save_for_backward(*[x if k in read else None for k, x in enumerate(tensors)])
        return _run(edges, term, output, tensors)

    @staticmethod
    @untraced
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        if gradient is None:
            return (None,) * len(context.needs_input_grad)
        edges, term, output = context.sum
        tensors = *context.saved_tensors, gradient.to_dense().contiguous()
        return *[None] * 4, *_gradients(edges, term, output, tensors, context.needs_input_grad[4:])


def total(edges: Edges, term: Term, output: str, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """The sum of the term over all subscripts that the output lacks."""
    if not needs_gradient(tensors):
        return _run(edges, term, output, tensors)
    read = _read_by_gradients(term, tensors)
    # Eager PyTorch saves gathered copies, so a program may write to the originals afterwards.
    tensors = [x.clone() if k in read else x for k, x in enumerate(tensors)]
    return _Total.apply(edges, term, output, read, *tensors)


class Extremum(NamedTuple):
    """The maximum or minimum over each node's edges."""

    reduction: str
    #: What a node with no edges gets. It also shares the gradient with edges that equal it.
    start: torch.Tensor | float
    #: Whether the start competes with the edges.
    includes_start: bool = False
    #: Whether the first of several equal edges takes the whole gradient.
    favours_first: bool = False


def _extreme(
    edges: Edges, term: Term, output: str, how: Extremum, tensors: Sequence[torch.Tensor]
) -> torch.Tensor:
    result = _run(edges, term, output, tensors, how.reduction)
    if how.includes_start:
        return result.clamp_(**{"min" if how.reduction == "amax" else "max": how.start})
    offsets = edges.ends["i"].offsets(result.shape[0])
    (lonely,) = (offsets[1:] == offsets[:-1]).nonzero()
    if len(lonely):
        rows = torch.from_numpy(lonely)
        result[rows] = how.start[rows] if isinstance(how.start, torch.Tensor) else how.start
    return result


class _Extreme(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, edges: Edges, term: Term, output: str, how: Extremum, *tensors: torch.Tensor
    ) -> torch.Tensor:
        context.set_materialize_grads(False)
        result = _extreme(edges, term, output, how, tensors)
        context.extremum = edges, term, output, how
        context.save_for_backward(*tensors, result)
        return result

    @staticmethod
    @untraced
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        if gradient is None:
            return (None,) * len(context.needs_input_grad)
        edges, term, output, how = context.extremum
        *tensors, result = context.saved_tensors
        count, gradient = len(tensors), gradient.to_dense()
        inputs, tensors = (*term.inputs, output), [*tensors, result.detach()]

        def if_extreme(then: Formula, otherwise: Formula) -> tuple[Any, ...]:
            return "if_equal", term.formula, ("input", count), then, otherwise

        formula = if_extreme(term.formula, 0.0)
        if how.favours_first:
            numbers = torch.arange(edges.extents["e"], dtype=result.dtype, device="cpu")
            inputs, tensors = (*inputs, "e"), [*tensors, numbers]
            number = "input", count + 1
            first = _run(edges, Term(if_extreme(number, math.inf), inputs), output, tensors, "amin")
            inputs, tensors = (*inputs, output), [*tensors, first]
            formula = "if_equal", number, ("input", count + 2), term.formula, 0.0
        else:
            ties = _run(edges, Term(if_extreme(1.0, 0.0), inputs), output, tensors)
            gradient = gradient / ties.add_(tensors[count] == how.start)
        if not has_memory(gradient):
            # PyTorch's own terms may differ from the kernels' in their last bits.
            labels, marks = "e" + output[1:], Term((*formula[:3], 1.0, 0.0), inputs)
            formula = "if_equal", ("input", len(inputs)), 1.0, term.formula, 0.0
            inputs, tensors = (*inputs, labels), [*tensors, _run(edges, marks, labels, tensors)]
        wanted = context.needs_input_grad[4:]
        gradients = _gradients(edges, Term(formula, inputs), output, [*tensors, gradient], wanted)
        return *[None] * 4, *gradients


def extreme(
    edges: Edges, term: Term, output: str, how: Extremum, tensors: Sequence[torch.Tensor]
) -> torch.Tensor:
    """The output has the subscript i, and all of the term's dense ones."""
    if not needs_gradient(tensors):
        return _extreme(edges, term, output, how, tensors)
    return _Extreme.apply(edges, term, output, how, *[x.clone() for x in tensors])
