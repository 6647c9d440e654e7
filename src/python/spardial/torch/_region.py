"""A tree of operations that the engine runs as one graph, and its backward pass as another."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import torch

from .. import engine
from .. import expression as ex
from .._core import Node
from ._conversion import saved_tensors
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


class Region:
    def __init__(self, root: Value) -> None:
        self.root = root
        self.inputs = root.inputs()
        graph = engine.Graph()
        arguments: dict[Value, Node] = {
            value: graph.argument(value.type.for_engine()) for value in self.inputs
        }

        def compile(conditions: list[Node] | None) -> engine.Executable:
            result = stored_as(_recalling(arguments, conditions)(root), root.type)
            return engine.Executable(graph, list(arguments.values()), [result, *(conditions or ())])

        conditions: list[Node] = []
        #: The forward pass gives the result, and then the conditions under which that is right.
        self.executable = compile(conditions)
        self._fallback = compile(None) if conditions else self.executable
        self._is_sparse, self._dtype = root.type.sparse, root.type.dtype
        self._backwards: dict[tuple[bool, ...], _Backward] = {}

        owner = root.pattern
        shares = isinstance(owner, Input) and owner.type.encoding == root.type.encoding
        #: The input whose arrays of indices serve the result too.
        self.pattern_source = list(arguments).index(owner) if shares else None

        has_sparse = any(value.type.sparse for value in root.walk())
        vector_axes = {
            operand: product.vector_axis(position, has_sparse)
            for product in root.walk()
            if isinstance(product, Product)
            for position, operand in enumerate(product.operands)
            if len(operand.type.shape) > 1
        }
        self._vector_axes = [vector_axes.get(value) for value in self.inputs]

    def __call__(self, *operands: Operand) -> Operand:
        if torch.is_grad_enabled():
            values = [value.values if isinstance(value, Sparse) else value for value in operands]
            if any(tensor.requires_grad for tensor in values):
                patterns: list[Pattern] = []
                result = _Differentiable.apply(self, operands, patterns, *values)
                return Sparse(patterns[0], result) if self._is_sparse else result
        return self.run(operands)

    def bind(self, operands: Sequence[Operand]) -> list[engine.Tensor]:
        tensors = []
        for operand, axis in zip(operands, self._vector_axes, strict=True):
            if isinstance(operand, Sparse):
                tensors.append(operand.tensor)
                continue
            if axis is not None and operand.stride(axis) != 1:
                # Each element is read many times, so a copy that vectors can load pays for itself.
                operand = operand.detach().movedim(axis, -1).contiguous().movedim(-1, axis)
            tensors.append(engine.dense(to_array(operand)))
        return tensors

    def run(self, operands: Sequence[Any]) -> Operand:
        tensors = self.bind(operands)
        result, *conditions = self.executable(*tensors)
        if conditions and not all(condition.arrays()[0] for condition in conditions):
            (result,) = self._fallback(*tensors)
        values = values_of(result, self._dtype)
        if not self._is_sparse:
            return values
        if self.pattern_source is None:
            return Sparse(Pattern(result), values, result)
        return Sparse(operands[self.pattern_source].pattern, values, result)

    def backward(self, wanted: tuple[bool, ...]) -> _Backward:
        if wanted not in self._backwards:
            self._backwards[wanted] = _Backward(self.root, wanted)
        return self._backwards[wanted]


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
        context.region, context.plan = region, region.backward(context.needs_input_grad[3:])
        tensors = (*values, result)
        borrowed = (array for own in context.patterns if own for array in own.borrowed)
        context.save_for_backward(*(tensors[k] for k in context.plan.saved), *borrowed)
        return result

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        plan, patterns, inputs = context.plan, context.patterns, context.region.inputs
        saved = saved_tensors(context)
        if gradient is None:
            return (None,) * len(context.needs_input_grad)
        # PyTorch's complex gradient is the conjugate of what the chain rule carries.
        tensors = [_for_engine(gradient.to_dense().conj().contiguous(), patterns[-1])]
        tensors += map(_for_engine, saved, (patterns[k] for k in plan.saved))
        gradients: list[torch.Tensor | None] = [None] * len(inputs)
        for k, result in zip(plan.given, plan.executable(*tensors), strict=True):
            gradients[k] = values_of(result, inputs[k].type.dtype).conj().resolve_conj()
        return None, None, None, *gradients
