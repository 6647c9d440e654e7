"""Runs a captured graph."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from ._conversion import from_torch
from ._graph import describe_graph, info_of
from ._partition import partition
from ._region import Region
from ._sparse import Inspection


class _Step(NamedTuple):
    node: fx.Node
    #: Takes the values of the node's inputs.
    function: Callable[..., Any]
    #: None stands for the call's inspections.
    inputs: Sequence[fx.Node | None]
    last_uses: Sequence[fx.Node]


def _bound(node: fx.Node) -> tuple[Callable[..., Any], Sequence[fx.Node]]:
    """The node's target as a function of nodes' values alone, and those nodes."""
    target = list if node.op == "output" else node.target
    if not node.kwargs and all(isinstance(argument, fx.Node) for argument in node.args):
        return target, node.args
    if node.op == "output" and all(isinstance(result, fx.Node) for result in node.args[0]):
        return lambda *values: list(values), node.args[0]
    inputs = node.all_input_nodes

    def call(*values: Any) -> Any:
        known = dict(zip(inputs, values, strict=True))
        arguments, keywords = fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
        return target(*arguments, **keywords)

    return call, inputs


class Program:
    def __init__(self, graph: fx.Graph) -> None:
        for node in graph.nodes:
            if node.op != "output":
                info_of(node).example = None
        self._captured, self._partitioned = graph, partition(graph)
        self._placeholders = [node for node in self._partitioned.nodes if node.op == "placeholder"]
        self._steps: list[_Step] = []
        used_later: set[fx.Node] = set()
        for node in reversed(self._partitioned.nodes):
            if node.op == "placeholder":
                continue
            function, inputs = _bound(node)
            grad_enabled = None if node.op == "output" else info_of(node).grad_enabled
            if grad_enabled not in (None, torch.is_grad_enabled()):
                function = _in_grad_mode(bool(grad_enabled), function)
            sources = (*inputs, None) if node.target is from_torch else inputs
            last_uses = list(set(inputs) - used_later)
            self._steps.append(_Step(node, function, sources, last_uses))
            used_later.update(inputs)
        self._steps.reverse()

    def __call__(
        self,
        operands: Sequence[torch.Tensor],
        inspected: dict[int, Inspection],
        watch: Callable[[fx.Node, list[Any]], None] | None = None,
    ) -> list[Any]:
        values: dict[Any, Any] = dict(zip(self._placeholders, operands, strict=True))
        values[None] = inspected
        for node, function, inputs, last_uses in self._steps:
            arguments = [values[source] for source in inputs]
            if watch is not None:
                watch(node, arguments)
            result = values[node] = function(*arguments)
            for source in last_uses:
                del values[source]
        return result

    def explain(self, operands: Sequence[torch.Tensor], stage: str) -> str:
        if stage in ("graph", "encodings", "fused"):
            graph = self._partitioned if stage == "fused" else self._captured
            return describe_graph(graph, with_encodings=stage != "graph")
        texts = []

        def describe(node: fx.Node, arguments: list[Any]) -> None:
            if isinstance(region := node.target, Region):
                texts.append(f"// {node} = {info_of(node).name}")
                texts.append(region.executable.explain(tuple(region.bind(arguments)), stage))

        self(operands, {}, describe)
        return "\n".join(texts)


def _in_grad_mode(enabled: bool, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*values: Any) -> Any:
        with torch.set_grad_enabled(enabled):
            return function(*values)

    return call
