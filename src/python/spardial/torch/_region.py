"""A tree of operations that the engine runs as one graph, and its backward pass as another."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import torch

from .. import engine
from .. import expression as ex
from .._core import Node
from . import _results
from ._ambient import has_memory, untraced
from ._conversion import to_torch
from ._lazy import thread
from ._links import replayed_gradients
from ._sparse import Pattern, Sparse, to_array, values_of
from ._values import Input, Product, Recall, Value, dense, stored_as

Operand: TypeAlias = torch.Tensor | Sparse


def _recalling(known: dict[Value, Node], conditions: list[Node] | None = None) -> Recall:
    """Adds each value to the graph once. With a list for their conditions, they take shortcuts."""
    known = dict(known)

    def recall(value: Value) -> Node:
        if value not in known:
            operands = map(recall, value.operands)
            if conditions is None:
                known[value] = value.forward(*operands)
            else:
                known[value] = value.shortcut(conditions, *operands)
        return known[value]

    return recall


def _gradients(value: Value, gradient: Node, recall: Recall) -> Iterator[tuple[Value, Node]]:
    """The gradient of each input that has one, given the gradient of the value."""
    if value.type.sparse and not gradient.sparse:
        gradient = ex.mask(recall(value.pattern), gradient)
    if isinstance(value, Input):
        if gradient.dtype.startswith("complex") and not value.type.dtype.is_complex:
            gradient = ex.map(lambda g: ex.call("real", g), gradient)
        yield value, stored_as(gradient, value.type)
        return
    if gradient.sparse and not value.takes_sparse_gradient:
        gradient = dense(gradient)
    for operand, own in zip(value.operands, value.gradients(gradient, recall), strict=True):
        if own is not None:
            yield from _gradients(operand, own, recall)


def _for_engine(values: torch.Tensor, pattern: Pattern | None) -> engine.Tensor:
    return engine.dense(to_array(values)) if pattern is None else pattern.with_values(values)


class _Backward:
    """The gradients of some of a region's inputs."""

    def __init__(self, root: Value, wanted: Sequence[bool]) -> None:
        inputs = root.inputs()
        graph = engine.Graph()
        forward = {value: graph.argument(value.type.for_engine()) for value in (*inputs, root)}
        gradient = graph.argument(root.type.for_engine())
        found = dict(_gradients(root, gradient, _recalling(forward)))
        #: The inputs that get a gradient, by position.
        self.given = [k for k, value in enumerate(inputs) if wanted[k] and value in found]
        results = [found[inputs[k]] for k in self.given]
        arguments, used = list(forward.values()), set(graph.ancestors(results))
        #: The positions of what the backward pass reads, among the inputs and then the result.
        self.saved = [k for k, argument in enumerate(arguments) if argument in used]
        read = [gradient, *(arguments[k] for k in self.saved)]
        self.executable = engine.Executable(graph, read, results)
        self.fits_any_extents = self.executable.accept_any_extents()


class _Forward:
    """A dense result is written into a last argument. The conditions of shortcuts come last."""

    def __init__(self, root: Value, takes_shortcuts: bool) -> None:
        graph = engine.Graph()
        known: dict[Value, Node] = {x: graph.argument(x.type.for_engine()) for x in root.inputs()}
        conditions: list[Node] = []
        value = _recalling(known, conditions if takes_shortcuts else None)(root)
        arguments, results = list(known.values()), [stored_as(value, root.type)]
        if not root.type.sparse:
            arguments.append(graph.argument(root.type.for_engine()))
            graph.store(value, arguments[-1])
            results = []
        self.executable = engine.Executable(graph, arguments, [*results, *conditions])
        self.has_conditions = bool(conditions)
        self.fits_any_extents = self.executable.accept_any_extents()


@functools.lru_cache(maxsize=1024)
def _shared_passes(_structure: object) -> dict[object, Any]:
    return {}


class Region:
    def __init__(
        self,
        root: Value,
        structure: object,
        replay: Callable[[dict[int, torch.Tensor]], torch.Tensor],
    ) -> None:
        """Regions of one `structure` differ only in their extents. `replay` computes the root in
        PyTorch from tensors for the inputs' sources, with zeros for those that are missing."""
        self.root, self.replay = root, replay
        self.inputs = root.inputs()
        self.sources = [value.source for value in self.inputs]
        self._own: dict[object, Any] = {}
        self._shared = _shared_passes(structure)
        self._forward: _Forward = self.find_pass(_Forward, True)
        self._is_sparse, self._dtype = root.type.sparse, root.type.dtype

        owner = root.pattern
        #: The input whose arrays of indices serve the result too.
        self.pattern_source = None
        if isinstance(owner, Input) and owner.type.encoding == root.type.encoding:
            self.pattern_source = self.inputs.index(owner)

        has_sparse = any(value.type.sparse for value in root.walk())
        vector_axes = {
            operand: product.vector_axis(position, has_sparse)
            for product in root.walk()
            if isinstance(product, Product)
            for position, operand in enumerate(product.operands)
            if len(operand.type.shape) > 1
        }
        self._vector_axes = [vector_axes.get(value) for value in self.inputs]

    def find_pass(self, kind: Any, option: object) -> Any:
        found = self._shared.get((kind, option)) or self._own.get((kind, option))
        if found is None:
            found = kind(self.root, option)
            (self._shared if found.fits_any_extents else self._own)[kind, option] = found
        return found

    def __call__(self, *operands: Operand) -> Operand:
        if torch.is_grad_enabled():
            values = [value.values if isinstance(value, Sparse) else value for value in operands]
            if any([tensor.requires_grad for tensor in values]):
                patterns: list[Pattern] = []
                result = _Differentiable.apply(self, operands, patterns, *values)
                return Sparse(patterns[0], result) if self._is_sparse else result
        return self.run(operands)

    def run(self, operands: Sequence[Any]) -> Operand:
        tensors: list[Any] = []
        for operand, axis in zip(operands, self._vector_axes, strict=True):
            if type(operand) is Sparse:
                tensors.append(operand.tensor)
                continue
            if axis is not None and operand.stride(axis) != 1:
                # Each element is read many times, so a copy that vectors can load pays for itself.
                operand = operand.detach().movedim(axis, -1).contiguous().movedim(-1, axis)
            tensors.append(engine.dense(to_array(operand)))
        if not self._is_sparse:
            dense = _results.empty(self.root.type.shape, self._dtype)
            tensors.append(engine.dense(to_array(dense)))
        forward = self._forward
        if thread.log:
            thread.log.launch(forward.executable, tensors)
        results = forward.executable(*tensors)
        if forward.has_conditions and not all(x.arrays()[0] for x in results[self._is_sparse :]):
            results = self.find_pass(_Forward, False).executable(*tensors)
        if not self._is_sparse:
            return dense
        values = values_of(results[0], self._dtype)
        if self.pattern_source is None:
            return Sparse(Pattern(results[0]), values, results[0])
        return Sparse(operands[self.pattern_source].pattern, values, results[0])


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        region: Region,
        operands: Sequence[Operand],
        result_patterns: list[Pattern],
        *values: torch.Tensor,
    ) -> torch.Tensor:
        context.set_materialize_grads(False)
        result = region.run(operands)
        context.patterns = [getattr(tensor, "pattern", None) for tensor in (*operands, result)]
        if isinstance(result, Sparse):
            result_patterns.append(result.pattern)
            result = result.values
        context.region = region
        context.plan = plan = region.find_pass(_Backward, context.needs_input_grad[3:])
        tensors = (*values, result)
        borrowed = (array for own in context.patterns if own for array in own.borrowed)
        context.save_for_backward(*(tensors[k] for k in plan.saved), *borrowed)
        # Through the result, a second derivative depends on every input.
        context.inputs = values if len(values) in plan.saved else [None] * len(values)
        return result

    @staticmethod
    @untraced
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        plan, patterns, inputs = context.plan, context.patterns, context.region.inputs
        saved = context.saved_tensors
        if gradient is None:
            return (None,) * len(context.needs_input_grad)
        if torch.is_grad_enabled() or not has_memory(gradient):
            return None, None, None, *_differentiable_gradients(context, saved, gradient)
        if len(inputs) in plan.saved:
            context.inputs = None
        # PyTorch's complex gradient is the conjugate of what the chain rule carries.
        tensors = [_for_engine(gradient.to_dense().conj().contiguous(), patterns[-1])]
        tensors += map(_for_engine, saved, (patterns[k] for k in plan.saved))
        gradients: list[torch.Tensor | None] = [None] * len(inputs)
        for k, result in zip(plan.given, plan.executable(*tensors), strict=True):
            gradients[k] = values_of(result, inputs[k].type.dtype).conj().resolve_conj()
        return None, None, None, *gradients


def _differentiable_gradients(
    context: Any, saved: Sequence[torch.Tensor], gradient: torch.Tensor
) -> list[torch.Tensor | None]:
    """For `create_graph` and batched gradients, the region runs again in PyTorch."""
    region, patterns = context.region, context.patterns
    if context.inputs is None:
        raise RuntimeError(
            "create_graph and is_grads_batched must come with the first backward pass"
        )
    known = dict(enumerate(context.inputs)) | dict(zip(context.plan.saved, saved, strict=False))
    types = [value.type for value in (*region.inputs, region.root)]

    def values(k: int) -> torch.Tensor:
        # No gradient depends on an input that was not kept.
        shape = patterns[k].values_shape if patterns[k] else types[k].shape
        return torch.zeros(shape, dtype=types[k].dtype) if known[k] is None else known[k]

    def whole(k: int, values: torch.Tensor) -> torch.Tensor:
        return to_torch(Sparse(patterns[k], values), types[k]) if patterns[k] else values

    def replay(*operands: torch.Tensor) -> torch.Tensor:
        tensors = {region.sources[k]: whole(k, x) for k, x in enumerate(operands)}
        if not has_memory(gradient):
            # PyTorch batches no sparse operator.
            tensors = {source: tensor.to_dense() for source, tensor in tensors.items()}
        return region.replay(tensors)

    operands = [*map(values, range(len(region.inputs)))]
    return replayed_gradients(replay, operands, context.needs_input_grad[3:], whole(-1, gradient))
