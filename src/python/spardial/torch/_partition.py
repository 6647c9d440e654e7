"""Partitions an FX graph between PyTorch and SparDial, whose part is a set of Regions.

A Region is one node for autograd, so only its inputs and its result can be saved for the backward
pass. The C++ planner decides which kernels compute it.

Beside the operators on sparse tensors, SparDial takes three kinds of dense ones: cheap functions
of its own results, whatever is only read at the entries of a sparse tensor, and products of a tall
matrix with a small one.
"""

import dataclasses
import functools
from collections.abc import Iterator

import torch
from torch import fx

from ._conversion import from_torch, to_torch
from ._graph import info_of
from ._region import Region
from ._values import Input, Pointwise, Product, Transposed, Value

# These limits bound the size of a region's tree, and the depth of every recursion over it.
_MAX_REGION_DEPTH = 24
_MAX_COPIES = 8

# A BLAS wins beyond these limits, since the generated product does not pack the small matrix.
_MIN_TALL_ROWS = 1024
_MIN_SMALL_WIDTH = 4
_MAX_SMALL_ELEMENTS = 128 * 128


def _formula(node: fx.Node) -> Value:
    formula = info_of(node).formula
    assert formula is not None
    return formula


def _elementwise_inputs(value: Value, kind: type[Value] = Value) -> Iterator[Input]:
    """The inputs that a value reads only at the element that it is computing."""
    if isinstance(value, Input):
        yield value
    elif value.is_elementwise and isinstance(value, kind):
        for operand in value.operands:
            if operand.type.shape == value.type.shape:
                yield from _elementwise_inputs(operand, kind)


def _reads_elementwise(user: fx.Node, node: fx.Node, kind: type[Value] = Value) -> bool:
    aligned = set(_elementwise_inputs(_formula(user), kind))
    return all(value in aligned for value in _formula(user).inputs() if value.source is node)


def _is_tall_product(value: Value) -> bool:
    if not isinstance(value, Product) or any(len(own) != 2 for own in value.labels):
        return False
    (rows, width), small = value.type.shape, value.operands[1].type.shape
    return (
        value.type.dtype in (torch.float32, torch.float64)
        and value.labels[0][0] == value.labels[2][0]
        and value.labels[2][0] not in value.labels[1]
        and rows >= _MIN_TALL_ROWS
        and width >= _MIN_SMALL_WIDTH
        and small[0] * small[1] <= _MAX_SMALL_ELEMENTS
    )


class _Partition:
    def __init__(self, graph: fx.Graph) -> None:
        #: The nodes that go to SparDial.
        self.claimed: set[fx.Node] = set()
        #: The claimed nodes that belong to the region of each of their users.
        self.inlined: set[fx.Node] = set()
        #: No node may move past a write to a tensor, or into another mode of autograd.
        self.phases: dict[fx.Node, tuple[int, bool | None]] = {}
        self._sampled: set[fx.Node] = set()
        #: How often each inlined node appears in regions.
        self._copies: dict[fx.Node, int] = {}
        #: How far each inlined node lies below the root of a region.
        self._depths: dict[fx.Node, int] = {}
        nodes = [node for node in graph.nodes if node.op == "call_function"]
        writes = 0
        for node in nodes:
            info = info_of(node)
            self.phases[node] = writes, info.grad_enabled
            if info.is_kernel or self._is_epilogue(node):
                self.claimed.add(node)
            elif info.mutates:
                writes += 1
        for node in reversed(nodes):
            depth = 1 + max((self._depths.get(user, 0) for user in node.users), default=0)
            may_move = depth <= _MAX_REGION_DEPTH and self._has_only_claimed_users(node)
            if may_move and self._is_sampled(node):
                self._sampled.add(node)
                self.claimed.add(node)
            elif not (may_move and node in self.claimed and self._joins_users(node)):
                if self._is_quicker_as_kernel(node):
                    self.claimed.add(node)
                continue
            self.inlined.add(node)
            self._copies[node], self._depths[node] = self._uses(node), depth

    def _is_quicker_as_kernel(self, node: fx.Node) -> bool:
        """A tall product is quicker as a kernel, but its gradients are not."""
        info = info_of(node)
        if info.formula is None or info.mutates or info.meta_tensor.requires_grad:
            return False
        return any(map(_is_tall_product, info.formula.walk()))

    def _is_epilogue(self, node: fx.Node) -> bool:
        info = info_of(node)
        # Nobody can tell whether a result that has no other user is written in place.
        operands = node.args[:1] if info.mutates else node.all_input_nodes
        return (
            info.is_epilogue
            and info.formula is not None
            and any(
                operand in self.claimed
                and len(operand.users) == 1
                and info_of(operand).type.shape == info.type.shape
                for operand in operands
            )
        )

    def _has_only_claimed_users(self, node: fx.Node) -> bool:
        return all(
            user in self.claimed and self.phases[user] == self.phases[node] for user in node.users
        )

    def _is_sampled(self, node: fx.Node) -> bool:
        info = info_of(node)
        if info.formula is None or info.mutates or node in self.claimed or not node.users:
            return False
        return self._uses(node) <= _MAX_COPIES and all(
            (info_of(user).type.sparse or user in self._sampled)
            and _reads_elementwise(user, node, Pointwise)
            for user in node.users
        )

    def _joins_users(self, node: fx.Node) -> bool:
        info, formula = info_of(node), _formula(node)
        if isinstance(formula, Transposed) and isinstance(formula.operands[0], Input):
            return True
        if self._uses(node) > 1 or (info.meta_tensor.requires_grad and not formula.is_linear):
            return False
        return info.type.sparse or all(_reads_elementwise(user, node) for user in node.users)

    def _uses(self, node: fx.Node) -> int:
        """How often a node would appear in regions, were it inlined."""
        return sum(
            self._copies.get(user, 1)
            for user in node.users
            for value in _formula(user).inputs()
            if value.source is node
        )

    def tree(self, node: fx.Node, members: dict[fx.Node, None]) -> Value:
        def replace(value: Input) -> Value:
            if value.source in self.inlined:
                return self.tree(value.source, members)
            return dataclasses.replace(value)

        tree = _formula(node).substitute(replace)
        members[node] = None
        return tree


class _Rewriter:
    def __init__(self, graph: fx.Graph) -> None:
        self.graph = fx.Graph()
        self._partition = _Partition(graph)
        self._copies: dict[fx.Node, fx.Node] = {}
        self._converted: dict[fx.Node, fx.Node] = {}
        for node in graph.nodes:
            if node in self._partition.claimed:
                if node not in self._partition.inlined:
                    self._add_region(node)
                continue
            on_parts = node.op != "output" and info_of(node).on_parts
            self._copies[node] = self.graph.node_copy(
                node, functools.partial(self._operand, as_parts=on_parts)
            )
            if node.op != "output" and info_of(node).mutates:
                self._converted.clear()

    def _add_region(self, node: fx.Node) -> None:
        members: dict[fx.Node, None] = {}
        region = Region(self._partition.tree(node, members))
        operands = tuple(self._operand(value.source, as_parts=True) for value in region.inputs)
        copy = self.graph.create_node("call_function", region, operands, name=node.name)
        name = f"kernel[{', '.join(info_of(member).name for member in members)}]"
        copy.meta["info"] = dataclasses.replace(info_of(node), name=name, on_parts=True)
        self._copies[node] = copy

    def _operand(self, node: fx.Node, as_parts: bool) -> fx.Node:
        copy = self._copies[node]
        info = info_of(copy)
        if not info.type.sparse or info.on_parts == as_parts:
            return copy
        if node not in self._converted:
            name = "from_torch" if as_parts else "to_torch"
            function = from_torch if as_parts else functools.partial(to_torch, type=info.type)
            converted = self.graph.create_node("call_function", function, (copy,), name=name)
            converted.meta["info"] = dataclasses.replace(info, name=name, grad_enabled=None)
            self._converted[node] = converted
        return self._converted[node]


def partition(graph: fx.Graph) -> fx.Graph:
    """A graph of Regions, and of the operators that stay with PyTorch."""
    return _Rewriter(graph).graph
