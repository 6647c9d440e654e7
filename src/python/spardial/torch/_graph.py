"""What a node of a captured graph knows, and the graph as text."""

from dataclasses import dataclass

import torch
from torch import fx

from ._types import TensorType
from ._values import Value


@dataclass
class NodeInfo:
    type: TensorType
    #: A tensor on the meta device, on which PyTorch works out shapes.
    meta_tensor: torch.Tensor
    #: How a kernel can compute the node from other nodes.
    formula: Value | None = None
    #: Whether a kernel must compute the node, as it has a sparse operand or result.
    is_kernel: bool = False
    #: Whether a kernel should compute the node, if one computes its operand.
    is_epilogue: bool = False
    #: Whether its target takes and gives patterns and values in place of sparse tensors.
    on_parts: bool = False
    mutates: bool = False
    #: The grad mode that it runs in. None stands for the caller's.
    grad_enabled: bool | None = None
    name: str = ""
    #: A real tensor that has the same pattern. It is kept only during the capture.
    example: torch.Tensor | None = None


def info_of(node: fx.Node) -> NodeInfo:
    return node.meta["info"]


def describe_graph(graph: fx.Graph, with_encodings: bool) -> str:
    """A line for each node. Without encodings, only the inputs have their types."""

    def listed(node: fx.Node) -> str:
        keywords = (f"{key}={value}" for key, value in node.kwargs.items())
        return ", ".join([*map(str, node.args), *keywords])

    lines = []
    for node in graph.nodes:
        if node.op == "output":
            lines.append(f"return {', '.join(map(str, node.args[0]))}")
        elif node.op == "placeholder":
            lines.append(f"{node}: {info_of(node).type}")
        else:
            type = f": {info_of(node).type}" if with_encodings else ""
            lines.append(f"{node}{type} = {info_of(node).name}({listed(node)})")
    return "\n".join(lines) + "\n"
