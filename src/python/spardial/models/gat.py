"""The graph attention network of Veličković and others."""

import torch
from torch.nn import functional
from torch.overrides import handle_torch_function, has_torch_function


def graph_attention(
    adjacency: torch.Tensor,
    targets: torch.Tensor,
    sources: torch.Tensor,
    features: torch.Tensor,
    negative_slope: float = 0.2,
) -> torch.Tensor:
    """result[i, h] = sum over j of softmax_j(leaky_relu(targets[i, h] + sources[j, h])) *
    features[j, h], where j runs over the nonzero entries of row i of the adjacency matrix.

    For an m x n matrix in any layout, the other shapes are (m, heads), (n, heads) and
    (n, heads, width). A row with no such entry gives 0. Compiled, this is one operator.
    """
    tensors = adjacency, targets, sources, features
    shapes = [tuple(tensor.shape) for tensor in tensors]
    if (
        list(map(len, shapes)) != [2, 2, 2, 3]
        or shapes[1] != (shapes[0][0], shapes[3][1])
        or not shapes[2] == shapes[3][:2] == (shapes[0][1], shapes[3][1])
    ):
        raise ValueError(
            "graph_attention: the shapes must be (m, n), (m, heads), (n, heads) and "
            f"(n, heads, width), but are {', '.join(map(str, shapes))}"
        )
    if negative_slope < 0:
        raise ValueError(f"graph_attention: the slope is {negative_slope}, but must be 0 or more")
    if has_torch_function(tensors):
        return handle_torch_function(graph_attention, tensors, *tensors, negative_slope)

    entries = adjacency.detach().to_sparse_coo().coalesce()
    rows, columns = entries.indices()[:, entries.values() != 0]
    scores = functional.leaky_relu(targets[rows] + sources[columns], negative_slope)
    top = torch.full_like(targets, -torch.inf).scatter_reduce(
        0, rows[:, None].expand_as(scores), scores.detach(), "amax"
    )
    weights = (scores - top[rows]).exp()
    weights = weights / torch.zeros_like(targets).index_add(0, rows, weights)[rows]
    result = features.new_zeros(len(targets), *features.shape[1:])
    return result.index_add(0, rows, weights[:, :, None] * features[columns])


class GraphAttention(torch.nn.Module):
    """One layer with several heads, whose results stand side by side."""

    def __init__(
        self, in_features: int, out_features: int, heads: int = 1, negative_slope: float = 0.2
    ) -> None:
        super().__init__()
        self.negative_slope = negative_slope
        self.weight = torch.nn.Parameter(torch.empty(in_features, heads * out_features))
        #: For each head, what scores a node as the target of an edge, and as the source.
        self.attention = torch.nn.Parameter(torch.empty(2, heads, out_features))
        self.bias = torch.nn.Parameter(torch.zeros(heads * out_features))
        torch.nn.init.xavier_uniform_(self.weight)
        torch.nn.init.xavier_uniform_(self.attention)

    def project(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The nodes' scores as targets and as sources, and their features for each head."""
        _, heads, width = self.attention.shape
        features = x @ self.weight
        # As a block-diagonal matrix, all heads' vectors take one product.
        identity = torch.eye(heads, dtype=features.dtype, device=features.device)
        scorers = self.attention.permute(1, 2, 0)[..., None] * identity[:, None, None]
        targets, sources = (features @ scorers.reshape(heads * width, 2 * heads)).split(heads, 1)
        return targets, sources, features.view(-1, heads, width)

    def forward(self, x: torch.Tensor, adjacency: torch.Tensor) -> torch.Tensor:
        projected, bias = self.project(x), self.bias.view(self.attention.shape[1:])
        return (graph_attention(adjacency, *projected, self.negative_slope) + bias).flatten(1)


class GAT(torch.nn.Module):
    """Two layers, which give each node's log-probabilities. A node attends to itself only if the
    adjacency matrix has that entry."""

    def __init__(
        self, in_features: int, hidden: int, classes: int, heads: int = 8, dropout: float = 0.6
    ) -> None:
        super().__init__()
        self.first = GraphAttention(in_features, hidden, heads)
        self.dropout = torch.nn.Dropout(dropout)
        self.second = GraphAttention(hidden * heads, classes)

    def forward(self, x: torch.Tensor, adjacency: torch.Tensor) -> torch.Tensor:
        hidden = self.dropout(functional.elu(self.first(x, adjacency)))
        return functional.log_softmax(self.second(hidden, adjacency), dim=1)
