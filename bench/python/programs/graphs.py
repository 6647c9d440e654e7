"""Graph analytics."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from . import inputs, program


@program(lambda size: (inputs.digraph(size),))
def pagerank(A: Any, damping: float = 0.85, tol: float = 1e-10) -> Any:
    """Rank nodes by power iteration, spreading the rank of dangling nodes evenly."""
    n = A.shape[0]
    out_degree = np.asarray(A.sum(1)).ravel()
    dangling = out_degree == 0
    P = sp.diags(1.0 / np.where(dangling, 1.0, out_degree)) * A
    rank = np.full(n, 1.0 / n)
    residual = 1.0
    while residual > tol:
        previous = rank
        rank = damping * (P.T * rank + rank[dangling].sum() / n) + (1 - damping) / n
        residual = np.abs(rank - previous).sum()
    return rank


@program(lambda size: (sp.csr_array(inputs.graph(size), dtype=np.int64),))
def triangles(A: Any) -> Any:
    """Count the triangles of a graph and compute its transitivity."""
    L = sp.tril(A, k=-1, format="csr")
    count = ((L @ L) * L).sum()
    degree = A.sum(axis=1)
    wedges = (degree * (degree - 1)).sum() // 2
    return count, 3 * count / wedges


@program(lambda size: (sp.csr_array(inputs.graph(size), dtype=bool), inputs.sample(size, 8)))
def hop_distances(A: Any, sources: Any) -> Any:
    """Search breadth-first from several sources at once."""
    k = len(sources)
    frontier = sp.csr_array((np.ones(k, bool), (np.arange(k), sources)), shape=(k, A.shape[0]))
    distance = np.full(frontier.shape, -1)
    visited = frontier.copy()
    level = 0
    while frontier.nnz > 0:
        distance[frontier.nonzero()] = level
        frontier = (frontier @ A) > visited
        visited = visited + frontier
        level += 1
    return distance


@program(lambda size: (inputs.graph(size), 5))
def k_core(A: Any, k: int) -> Any:
    """Peel off nodes of degree below k until none is left."""
    nodes = np.arange(A.shape[0])
    while True:
        keep = A.getnnz(axis=1) >= k
        if keep.all():
            return A, nodes
        A = A[keep][:, keep]
        nodes = nodes[keep]


@program(lambda size: (sp.coo_array(inputs.digraph(size, 4)),))
def giant_component_laplacian(edges: Any) -> Any:
    """Form the normalised Laplacian of the largest connected component."""
    A = edges.tocsr()
    A = A.maximum(A.T)
    _, component = connected_components(A, directed=False)
    nodes = np.flatnonzero(component == np.bincount(component).argmax())
    A = A[np.ix_(nodes, nodes)]
    scale = sp.diags_array(A.sum(axis=1) ** -0.5)
    return sp.eye_array(len(nodes)) - scale @ A @ scale


@program(lambda size: (inputs.graph(size), inputs.labels(size, size // 20)))
def label_propagation(A: Any, labels: Any) -> Any:
    """Move each node to its commonest neighbouring community and report the modularity."""
    n = A.shape[0]
    votes = (A + sp.identity(n)) @ sp.csr_matrix((np.ones(n), (np.arange(n), labels)))
    # Votes are whole numbers, so sorting makes the lowest label win every tie.
    votes.sort_indices()
    labels = np.asarray(votes.argmax(axis=1)).ravel()
    member = sp.csr_matrix((np.ones(n), (np.arange(n), labels)))
    mixing = member.T @ A @ member / A.sum()
    return labels, mixing.diagonal().sum() - (mixing.sum(axis=1).A1 ** 2).sum()


@program(lambda size: (inputs.graph(size, 6),))
def adamic_adar(A: Any) -> Any:
    """Score unlinked pairs of nodes by their shared neighbours."""
    degree = A.sum(axis=0).A1
    weight = np.zeros_like(degree)
    weight[degree > 1] = 1 / np.log(degree[degree > 1])
    scores = sp.triu(A.multiply(weight).dot(A), k=1).tocsr()
    scores -= scores.multiply(A)
    scores.eliminate_zeros()
    return scores


@program(lambda size: (inputs.affinities(size, 3).tocsc(),))
def markov_clustering(W: Any, inflation: float = 2.0, cutoff: float = 0.01) -> Any:
    """Run two rounds of expansion, inflation and pruning on a similarity graph."""
    M = W + sp.eye(W.shape[0], format="csc")
    M = M.multiply(1 / M.sum(axis=0)).tocsc()
    for _ in range(2):
        M = (M @ M).power(inflation)
        M.data /= np.repeat(M.sum(axis=0).A1, np.diff(M.indptr))
        M.data[M.data < cutoff] = 0
        M.eliminate_zeros()
    return M
