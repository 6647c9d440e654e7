"""Single-cell analysis, genomics and statistics."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy import stats

from . import inputs, program


def _mean_and_variance(X: Any) -> Any:
    """Compute each column's mean and unbiased variance in double precision."""
    X = X.astype(np.float64)
    n = X.shape[0]
    mean = np.asarray(X.mean(axis=0)).ravel()
    mean_square = np.asarray(X.multiply(X).mean(axis=0)).ravel()
    return mean, (mean_square - mean**2) * n / (n - 1)


@program(lambda size: (inputs.cells(size), np.arange(inputs.genes(size)) % 40 == 0))
def quality_control(X: Any, is_mito: Any, min_genes: int = 20, min_cells: int = 10) -> Any:
    """Drop poor cells, then the genes that few of the remaining cells express."""
    n_genes = (X > 0).sum(axis=1).A1
    total = X.sum(axis=1).A1
    mito = X[:, is_mito].sum(axis=1).A1
    X = X[(n_genes >= min_genes) & (10 * mito < total), :]
    return X[:, X.getnnz(axis=0) >= min_cells]


@program(lambda size: (inputs.cells(size), 1e4))
def log_normalize(X: Any, target: float) -> Any:
    """Scale every cell to the same total and take logarithms, in place."""
    totals = np.ravel(X.sum(axis=1))
    totals[totals == 0] = 1
    X.data *= np.repeat(target / totals, np.diff(X.indptr))
    np.log1p(X.data, out=X.data)
    return X


@program(lambda size: (sp.csc_array(inputs.cells(size)), 10.0))
def scale_genes(X: Any, max_value: float) -> Any:
    """Scale log counts to unit variance without centring, and clip the outliers."""
    logged = np.log1p(X)
    mean, variance = _mean_and_variance(logged)
    dispersion = variance / np.maximum(mean, 1e-12)
    deviation = np.sqrt(variance)
    deviation[deviation == 0] = 1
    return (logged / deviation).tocsc().minimum(max_value), dispersion


@program(lambda size: (inputs.cells(size), inputs.labels(size, 4), 0))
def marker_genes(X: Any, clusters: Any, cluster: int) -> Any:
    """Compare one cluster with the rest by Welch's t-test on each gene."""
    inside = clusters == cluster
    n1, n2 = inside.sum(), (~inside).sum()
    mean1, variance1 = _mean_and_variance(X[inside].log1p())
    mean2, variance2 = _mean_and_variance(X[~inside].log1p())
    t = (mean1 - mean2) / np.sqrt(variance1 / n1 + variance2 / n2 + 1e-12)
    return t, 2 * stats.norm.sf(np.abs(t))


@program(
    lambda size: ([inputs.cells(size // 4, seed) for seed in range(4)], inputs.labels(size, 12))
)
def pseudobulk(batches: list[Any], cell_types: Any) -> Any:
    """Pool batches into each cell type's total counts and fraction of expressing cells."""
    X = sp.vstack(batches, format="csr")
    n = X.shape[0]
    design = sp.csr_matrix((np.ones(n, dtype=np.float32), (cell_types[:n], np.arange(n))))
    totals = (design @ X).toarray()
    expressing = (design @ X.sign()).todense()
    return totals, np.asarray(expressing / design.sum(axis=1))


@program(inputs.neighbors)
def fuzzy_connectivities(indices: Any, distances: Any) -> Any:
    """Turn nearest neighbours into a symmetric graph of cells by fuzzy union."""
    n, k = indices.shape
    excess = distances - distances[:, :1]
    weights = np.exp(-excess / excess.mean(axis=1, keepdims=True))
    rows = np.repeat(np.arange(n), k)
    P = sp.coo_matrix((weights.ravel(), (rows, indices.ravel())), shape=(n, n))
    transpose = P.transpose()
    return (P + transpose - P.multiply(transpose)).tocsr()


@program(lambda size: (inputs.contacts(size), 5))
def balance_contacts(upper: Any, iterations: int) -> Any:
    """Balance a Hi-C map by iterative correction, ignoring its first two diagonals."""
    upper = sp.triu(upper, k=2).astype(float)
    M = (upper + upper.T).tocoo()
    bias = np.ones(M.shape[0])
    for _ in range(iterations):
        coverage = np.array(M.sum(axis=1)).flatten()
        coverage /= coverage[coverage > 0].mean()
        coverage[coverage == 0] = 1
        M.data /= coverage[M.row] * coverage[M.col]
        bias *= coverage
    return M.tocsr(), bias


@program(lambda size: (sp.csc_array(inputs.genotypes(size)), inputs.dense(size), 10))
def burden_test(G: Any, phenotype: Any, variants_per_gene: int) -> Any:
    """Test each gene's weighted load of rare variants for association with a trait."""
    n = G.shape[0]
    frequency = G.sum(axis=0) / (2 * n)
    rare = np.flatnonzero(frequency < 0.05)
    weights = 25 * (1 - frequency[rare]) ** 24
    to_gene = sp.csc_array((weights, (np.arange(len(rare)), rare // variants_per_gene)))
    burden = G[:, rare] @ to_gene
    score = (phenotype - phenotype.mean()) @ burden
    spread = (burden**2).sum(axis=0) - burden.sum(axis=0) ** 2 / n
    return score / np.sqrt(phenotype.var() * spread + 1e-12)
