"""The operations that kernels compute. Each adds its result and its gradients to a graph.

The gradient of a sparse value has exactly that value's pattern. That of a dense value is sparse
where the value was only sampled, so that neither pass forms the whole of it.
"""

from __future__ import annotations

import dataclasses
import inspect
import string
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .. import engine
from .. import expression as ex
from .._core import Node
from ._sparse import padded
from ._types import TensorType, name_of

Formula = Callable[..., ex.Scalar]
#: Gives the node of any value of the forward pass.
Recall = Callable[["Value"], Node]


def stored_as(value: Node, type: TensorType) -> Node:
    if not type.sparse:
        return dense(value, name_of(type.dtype))
    dtype, index = name_of(type.dtype), name_of(type.index_dtype)
    return ex.stored(value, type.format, dtype=dtype, index=index, block=type.block)


def dense(value: Node, dtype: str | None = None) -> Node:
    return ex.stored(value, "dense", dtype=dtype, index="int32")


def _spanned_axes(own: Sequence[int], shape: Sequence[int]) -> list[int]:
    """The axes of `shape` along which a tensor of shape `own` is not broadcast."""
    added = len(shape) - len(own)
    return [added + axis for axis, extent in enumerate(own) if extent == shape[added + axis]]


def _letters(axes: Sequence[int]) -> str:
    return "".join(string.ascii_lowercase[axis] for axis in axes)


def _broadcast_map(formula: Formula, operands: Sequence[Node], shape: tuple[int, ...]) -> Node:
    labels, inputs = [], []
    for operand in operands:
        axes = _spanned_axes(operand.shape, shape)
        added = len(shape) - len(operand.shape)
        if len(axes) < len(operand.shape):
            operand = ex.view(operand, [shape[k] for k in axes], [k - added for k in axes])
        labels.append(_letters(axes))
        inputs.append(operand)
    if all(operand.shape == shape for operand in inputs):
        return ex.map(formula, *inputs)
    return ex.map_indexed(f"{','.join(labels)}->{_letters(range(len(shape)))}", formula, *inputs)


def _undo_broadcast(gradient: Node, shape: tuple[int, ...]) -> Node:
    if gradient.shape == shape:
        return gradient
    axes = _spanned_axes(shape, gradient.shape)
    subscripts = f"{_letters(range(len(gradient.shape)))}->{_letters(axes)}"
    added = len(gradient.shape) - len(shape)
    sources = [axes.index(k + added) if k + added in axes else -1 for k in range(len(shape))]
    return ex.view(dense(ex.einsum(subscripts, gradient)), shape, sources)


@dataclass(frozen=True, eq=False)
class Value:
    type: TensorType
    operands: tuple[Value, ...]

    @property
    def pattern(self) -> Value:
        """The earliest value that is known to have the same entries."""
        return self

    @property
    def is_elementwise(self) -> bool:
        return False

    @property
    def is_linear(self) -> bool:
        """Whether its gradients can do without the value itself."""
        return True

    @property
    def takes_sparse_gradient(self) -> bool:
        return self.type.sparse

    def forward(self, *operands: Node) -> Node:
        raise NotImplementedError

    def shortcut(self, conditions: list[Node], *operands: Node) -> Node:
        """A quicker `forward`, which is right if the booleans that it appends are all true."""
        return self.forward(*operands)

    def gradient(self, position: int, result: Node, recall: Recall) -> Node | None:
        """An operand's gradient, given the result's. A sparse operand's may be dense."""
        raise NotImplementedError

    def gradients(self, result: Node, recall: Recall) -> list[Node | None]:
        return [self.gradient(position, result, recall) for position in range(len(self.operands))]

    def walk(self) -> Iterator[Value]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def inputs(self) -> list[Input]:
        return [value for value in self.walk() if isinstance(value, Input)]

    def substitute(self, replace: Callable[[Input], Value]) -> Value:
        operands = tuple(operand.substitute(replace) for operand in self.operands)
        return dataclasses.replace(self, operands=operands)


@dataclass(frozen=True, eq=False)
class Input(Value):
    #: The position of the tensor that it stands for.
    source: int

    def substitute(self, replace: Callable[[Input], Value]) -> Value:
        return replace(self)


@dataclass(frozen=True, eq=False)
class Pointwise(Value):
    """A formula of broadcast operands, wherever all of them store an entry."""

    formula: Formula
    #: The derivative for each operand. Its parameters' names say what it reads: the result's
    #: gradient `g`, the result `y`, and the operands `a` and `b`.
    derivatives: tuple[Formula | None, ...]

    @property
    def pattern(self) -> Value:
        sparse = [operand for operand in self.operands if operand.type.sparse]
        return sparse[0].pattern if len(sparse) == 1 else self

    @property
    def is_elementwise(self) -> bool:
        return True

    @property
    def is_linear(self) -> bool:
        formulas = filter(None, self.derivatives)
        return not any("y" in inspect.signature(formula).parameters for formula in formulas)

    @property
    def takes_sparse_gradient(self) -> bool:
        return True

    def forward(self, *operands: Node) -> Node:
        return _broadcast_map(self.formula, operands, self.type.shape)

    def gradient(self, position: int, result: Node, recall: Recall) -> Node | None:
        derivative, operand = self.derivatives[position], self.operands[position]
        if derivative is None:
            return None
        if derivative is not unchanged:
            named = dict(zip("yab", (self, *self.operands), strict=False))
            names = list(inspect.signature(derivative).parameters)
            inputs = [result, *(recall(named[name]) for name in names[1:])]
            result = _broadcast_map(derivative, inputs, self.type.shape)
        if operand.type.sparse and self.pattern is self:
            return padded(recall(operand.pattern), result)
        return _undo_broadcast(result, operand.type.shape)


def unchanged(g: ex.Symbol) -> ex.Symbol:
    return g


@dataclass(frozen=True, eq=False)
class Union(Value):
    """The sum of two tensors, of which one or both are sparse."""

    @property
    def is_elementwise(self) -> bool:
        return True

    def forward(self, *operands: Node) -> Node:
        return ex.add(*(ex.broadcast(operand, self.type.shape) for operand in operands))

    def gradient(self, position: int, result: Node, recall: Recall) -> Node:
        operand = self.operands[position]
        if operand.type.sparse:
            return ex.mask(recall(operand.pattern), result)
        return _undo_broadcast(result, operand.type.shape)


@dataclass(frozen=True, eq=False)
class Product(Value):
    """An einsum of two tensors, in which each index appears twice or more."""

    #: The subscripts of the two operands, and then of the result.
    labels: tuple[str, str, str]

    @property
    def takes_sparse_gradient(self) -> bool:
        return self.type.sparse or not any(operand.type.sparse for operand in self.operands)

    def forward(self, *operands: Node) -> Node:
        product = ex.einsum("{},{}->{}".format(*self.labels), *operands)
        return dense(product) if product.sparse and not self.type.sparse else product

    def gradient(self, position: int, result: Node, recall: Recall) -> Node:
        operand, other = self.operands[position], self.operands[1 - position]
        own, others, output = self.labels[position], self.labels[1 - position], self.labels[2]
        factors = [(output, result), (others, recall(other))]
        if position == 1:
            factors.reverse()
        subscripts = f"{factors[0][0]},{factors[1][0]}->{own}"
        product = ex.einsum(subscripts, factors[0][1], factors[1][1])
        if operand.type.sparse and product.sparse:
            return padded(recall(operand.pattern), ex.mask(recall(operand.pattern), product))
        return product

    def vector_axis(self, position: int, is_beside_sparse: bool) -> int | None:
        """The axis along which the schedules want a dense operand to be contiguous."""
        own, others = self.labels[position], self.labels[1 - position]
        if not is_beside_sparse and position == 0:
            return None
        is_sampled = is_beside_sparse and not self.operands[1 - position].type.sparse
        axes = [axis for axis, label in enumerate(own) if (label in others) == is_sampled]
        return axes[-1] if axes else None


@dataclass(frozen=True, eq=False)
class Transposed(Value):
    def forward(self, *operands: Node) -> Node:
        return ex.transpose(operands[0])

    def gradient(self, position: int, result: Node, recall: Recall) -> Node:
        return ex.transpose(result)


@dataclass(frozen=True, eq=False)
class Converted(Value):
    """The operand in another layout or dtype."""

    @property
    def pattern(self) -> Value:
        source = self.operands[0]
        fills = self.type.blocked and self.type.block != source.type.block
        return source.pattern if source.type.sparse and self.type.sparse and not fills else self

    def forward(self, *operands: Node) -> Node:
        # Among sparse layouts the planner chooses by itself, until the value is stored.
        if self.pattern is not self and self.type.dtype == self.operands[0].type.dtype:
            return operands[0]
        return stored_as(operands[0], self.type)

    def gradient(self, position: int, result: Node, recall: Recall) -> Node:
        source = self.operands[0]
        if source.type.sparse and self.pattern is self:
            return ex.mask(recall(source.pattern), result)
        return result


@dataclass(frozen=True, eq=False)
class Summed(Value):
    """A sparse tensor's sum along some axes."""

    axes: tuple[int, ...]

    def forward(self, *operands: Node) -> Node:
        if not self.type.sparse:
            return ex.reduce_all(operands[0])
        rank = len(operands[0].shape)
        kept = [axis for axis in range(rank) if axis not in self.axes]
        inputs, labels = list(operands), [_letters(range(rank))]
        if len(self.type.shape) == rank:
            # An axis that is kept with extent 1 comes from a factor of that extent.
            kept = [axis + rank * (axis in self.axes) for axis in range(rank)]
            labels += [_letters([axis + rank]) for axis in self.axes]
            inputs += [inputs[0].graph.constant(engine.dense(np.ones(1, np.int32)))] * len(
                self.axes
            )
        return stored_as(ex.einsum(f"{','.join(labels)}->{_letters(kept)}", *inputs), self.type)

    def gradient(self, position: int, result: Node, recall: Recall) -> Node:
        shape = self.operands[0].type.shape
        kept = [axis for axis in range(len(shape)) if axis not in self.axes]
        sources = kept if len(result.shape) == len(shape) else list(range(len(kept)))
        sums = ex.view(result, [shape[axis] for axis in kept], sources)
        every = _letters(range(len(shape)))
        subscripts = f"{every},{_letters(kept)}->{every}"
        return ex.map_indexed(subscripts, lambda _, g: g, recall(self.operands[0].pattern), sums)


@dataclass(frozen=True, eq=False)
class Softmax(Value):
    """The softmax among the stored entries of each row of a matrix."""

    is_logarithm: bool

    @property
    def pattern(self) -> Value:
        return self.operands[0].pattern

    @property
    def is_linear(self) -> bool:
        return False

    def forward(self, *operands: Node) -> Node:
        if not self.is_logarithm:
            return ex.row_softmax(operands[0])
        shifted = _minus_rows(operands[0], ex.reduce_rows(operands[0], "max"))
        return _minus_rows(shifted, _apply("log", ex.reduce_rows(_apply("exp", shifted))))

    def gradient(self, position: int, result: Node, recall: Recall) -> Node:
        output = recall(self)
        if self.is_logarithm:
            return ex.subtract(result, ex.scale_rows(_apply("exp", output), ex.reduce_rows(result)))
        return ex.hadamard(output, _minus_rows(result, ex.reduce_rows(ex.hadamard(output, result))))


def _apply(function: str, value: Node) -> Node:
    return ex.map(lambda a: ex.call(function, a), value)


def _minus_rows(matrix: Node, numbers: Node) -> Node:
    return ex.map_indexed("ij,i->ij", lambda a, b: a - b, matrix, numbers)
