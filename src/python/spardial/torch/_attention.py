"""`spardial.models.graph_attention` and its gradients, with no value stored for any edge.

Each pass over the edges computes their weights again, for all heads as one vector.
"""

from dataclasses import dataclass

import torch

from .. import expression as ex
from .._core import Node
from ..expression import Symbol
from ._values import Recall, Value, dense

# Weights of up to the exponential of twice this leave a float room for the features.
_MAX_SOURCE = 20


def _where_edge(edge: Symbol, then: ex.Scalar, otherwise: ex.Scalar) -> Symbol:
    return ex.select(ex.call("not_equal", edge, 0), then, otherwise)


def _by_rows(matrix: Node) -> Node:
    is_ready = ex.is_in_memory(matrix) and matrix.type.format == "csr"
    return matrix if is_ready else ex.stored(matrix, "csr")


def _shares(weights: Node) -> Node:
    """The factor for each node and head that makes the weights add up to 1."""
    totals = dense(ex.einsum("ijh->ih", weights))
    return dense(ex.map(lambda total: ex.select(total <= 0, 0, 1 / total), totals))


def _scaled(sums: Node, shares: Node) -> Node:
    return ex.map_indexed("ihk,ih->ihk", lambda a, b: a * b, sums, shares)


class _Edges:
    """The softmax over each node's edges. Node i attends to node j with head h."""

    def __init__(self, adjacency: Node, targets: Node, sources: Node, slope: float) -> None:
        self.adjacency = _by_rows(adjacency)
        self.targets, self.sources, self.slope = targets, sources, slope
        # The leaky ReLU does not decrease, so the greatest score is that of the greatest source.
        greatest = ex.semiring_product(
            self.adjacency,
            sources,
            lambda a, b: ex.select(a < b, b, a),
            lambda edge, source: _where_edge(edge, source, float("-inf")),
            float("-inf"),
        )
        self.top = dense(ex.map(lambda a, b: self.leaky(a + b), greatest, targets))
        self.shares = _shares(self.weights())

    def leaky(self, score: Symbol) -> Symbol:
        return ex.select(score > 0, score, score * self.slope)

    def weights(self, turned: Node | None = None, times_slope: bool = False) -> Node:
        """The weights, indexed ijh and not normalised. `turned` is the adjacency's transpose."""

        def weight(edge: Symbol, target: Symbol, source: Symbol, top: Symbol) -> Symbol:
            score = target + source
            value = ex.call("exp", self.leaky(score) - top)
            if times_slope:
                value = ex.select(score > 0, value, value * self.slope)
            return _where_edge(edge, value, 0)

        subscripts = "ji,ih,jh,ih->ijh" if turned else "ij,ih,jh,ih->ijh"
        operands = turned or self.adjacency, self.targets, self.sources, self.top
        return ex.map_indexed(subscripts, weight, *operands)


@dataclass(frozen=True, eq=False)
class Attention(Value):
    """The operands are an adjacency matrix, the scores of targets and of sources, and features."""

    slope: float

    @property
    def is_linear(self) -> bool:
        return False

    def forward(self, *operands: Node) -> Node:
        adjacency, targets, sources, features = operands
        edges = _Edges(adjacency, targets, sources, self.slope)
        return _scaled(ex.einsum("ijh,jhk->ihk", edges.weights(), features), edges.shares)

    def shortcut(self, conditions: list[Node], *operands: Node) -> Node:
        """Takes exponentials for each node, and none for an edge. For x = t + s and a slope c <= 1,
        exp(leaky(x)) = max(exp(x), exp(c x)), and both are products of the two nodes' factors."""
        adjacency, targets, sources, features = operands
        if self.slope > 1 or self.type.dtype not in (torch.float32, torch.float64):
            return self.forward(*operands)
        largest = ex.reduce_all(ex.map(lambda source: ex.call("abs", source), sources), "max")
        conditions.append(ex.map(lambda size: size < _MAX_SOURCE, largest))

        def lift(target: Symbol) -> Symbol:
            # Beyond these bounds one side of the maximum wins on every edge, and the lift cancels.
            target = ex.call("min", ex.call("max", target, -_MAX_SOURCE), _MAX_SOURCE)
            return ex.call("exp", target * (1 - self.slope))

        def weight(edge: Symbol, lift: Symbol, steep: Symbol, flat: Symbol) -> Symbol:
            return _where_edge(edge, ex.select(lift * steep < flat, flat, lift * steep), 0)

        factors = (
            dense(ex.map(lift, targets)),
            dense(ex.map(lambda source: ex.call("exp", source), sources)),
            dense(ex.map(lambda source: ex.call("exp", source * self.slope), sources)),
        )
        matrix = _by_rows(adjacency)

        def weights() -> Node:
            return ex.map_indexed("ij,ih,jh,jh->ijh", weight, matrix, *factors)

        return _scaled(ex.einsum("ijh,jhk->ihk", weights(), features), _shares(weights()))

    def gradients(self, result: Node, recall: Recall) -> list[Node | None]:
        adjacency, targets, sources, features = map(recall, self.operands)
        edges = _Edges(adjacency, targets, sources, self.slope)
        turned = _by_rows(ex.transpose(edges.adjacency))
        # A score's gradient is its weight times the slope times (scaled . features - mean).
        scaled = dense(_scaled(result, edges.shares))
        mean = dense(ex.einsum("ihk,ihk->ih", scaled, recall(self)))

        def sloped(subscripts: str, matrix: Node | None, *factor: Node) -> Node:
            return dense(ex.einsum(subscripts, edges.weights(matrix, times_slope=True), *factor))

        of_targets = ex.subtract(
            ex.einsum("ihk,ihk->ih", scaled, sloped("ijh,jhk->ihk", None, features)),
            ex.hadamard(mean, sloped("ijh->ih", None)),
        )
        of_sources = ex.subtract(
            ex.einsum("jhk,jhk->jh", features, sloped("ijh,ihk->jhk", turned, scaled)),
            sloped("ijh,ih->jh", turned, mean),
        )
        of_features = ex.einsum("ijh,ihk->jhk", edges.weights(turned), scaled)
        return [None, of_targets, of_sources, of_features]
