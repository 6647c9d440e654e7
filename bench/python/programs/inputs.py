"""Seeded inputs. Matrices are CSR with sorted int32 indices and no duplicates."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp


def _tally(rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
    """Count how often each position occurs."""
    ones = np.ones(len(rows), dtype=np.int64)
    return sp.csr_matrix((ones, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def _zipf(rng: np.random.Generator, choices: int, draws: int, exponent: float) -> Any:
    """Draw from a power law whose popular values are scattered over the range."""
    weights = np.arange(1, choices + 1) ** -exponent
    return rng.permutation(choices)[rng.choice(choices, draws, p=weights / weights.sum())]


def _skewed(size: int, width: int, length: float, exponent: float, seed: int) -> Any:
    """Counts with log-normal row totals, none zero, and power-law column totals."""
    rng = np.random.default_rng(seed)
    lengths = 1 + rng.lognormal(np.log(length), 0.6, size).astype(int)
    rows = np.repeat(np.arange(size), lengths)
    return _tally(rows, _zipf(rng, width, len(rows), exponent), (size, width))


def dense(*shape: int, dtype: Any = np.float64, seed: int = 0) -> Any:
    """Standard normal values."""
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def positive(*shape: int, seed: int = 0) -> Any:
    """Uniform values between 0.1 and 1."""
    return np.random.default_rng(seed).uniform(0.1, 1.0, shape)


def labels(size: int, classes: int, seed: int = 1) -> Any:
    """Labels in random order, with classes of nearly equal size."""
    return np.random.default_rng(seed).permutation(size) % classes


def sample(size: int, count: int, seed: int = 2) -> Any:
    """Distinct indices in random order."""
    return np.random.default_rng(seed).choice(size, count, replace=False)


def vocabulary(size: int) -> int:
    """The number of terms in `size` documents."""
    return size // 2


def counts(size: int) -> Any:
    """Integer document-by-term counts that follow Zipf's law."""
    return _skewed(size, vocabulary(size), 35, 1.0, seed=3)


def tokens(size: int) -> tuple[Any, Any]:
    """The term ids of `size` documents end to end, and the offset of each document."""
    rng = np.random.default_rng(4)
    offsets = np.concatenate([[0], np.cumsum(rng.integers(5, 50, size))])
    terms = _zipf(rng, vocabulary(size), offsets[-1], 1.0)
    return terms.astype(np.int32), offsets.astype(np.int32)


def features(size: int, dtype: Any = np.float64) -> Any:
    """Positive bag-of-words features, in rows of unit length."""
    X = counts(size).astype(np.float64)
    X.data *= positive(X.nnz, seed=5)
    X.data /= np.repeat(np.sqrt(X.multiply(X).sum(axis=1).A1), np.diff(X.indptr))
    return X.astype(dtype)


def items(size: int) -> int:
    """The number of items that `size` users rate."""
    return max(size // 10, 50)


def ratings(size: int) -> Any:
    """User-by-item ratings of one to five stars, in float32."""
    R = _skewed(size, items(size), 12, 0.8, seed=6).astype(np.float32)
    R.data[:] = np.random.default_rng(7).choice(5, R.nnz, p=[0.05, 0.1, 0.25, 0.35, 0.25]) + 1
    return R


def digraph(size: int, degree: int = 8) -> Any:
    """A directed graph with power-law degrees, unit weights and no loops."""
    rng = np.random.default_rng(8)
    sources, targets = _zipf(rng, size, degree * size, 0.5), _zipf(rng, size, degree * size, 0.6)
    keep = sources != targets
    return _tally(sources[keep], targets[keep], (size, size)).sign().astype(np.float64)


def graph(size: int, degree: int = 10) -> Any:
    """An undirected graph with power-law degrees, unit weights and no loops."""
    A = digraph(size, degree // 2)
    return A.maximum(A.T).tocsr()


def neighbors(size: int, k: int = 15) -> tuple[Any, Any]:
    """Each point's `k` distinct neighbours, and its distances to them in rising order."""
    rng = np.random.default_rng(9)
    steps = np.cumsum(rng.integers(1, 5, (size, k)), axis=1) * rng.choice([-1, 1], (size, k))
    order = rng.permutation(size)
    indices = np.empty((size, k), dtype=np.int32)
    indices[order] = order[(np.arange(size)[:, None] + steps) % size]
    return indices, np.sort(rng.gamma(4.0, 0.25, (size, k)), axis=1)


def affinities(size: int, k: int = 8) -> Any:
    """A symmetric weighted nearest-neighbour graph."""
    indices, distances = neighbors(size, k)
    W = sp.csr_matrix((np.exp(-distances).ravel(), indices.ravel(), np.arange(size + 1) * k))
    W.sort_indices()
    return (W + W.T).tocsr()


def genes(size: int) -> int:
    """The number of genes measured in `size` cells."""
    return max(size // 10, 100)


def cells(size: int, seed: int = 10) -> Any:
    """Cell-by-gene counts, in float32 as single-cell tools store them."""
    return _skewed(size, genes(size), 60, 0.9, seed).astype(np.float32)


def genotypes(size: int) -> Any:
    """Sample-by-variant allele counts of 1 or 2, in int8 and mostly of rare variants."""
    return _skewed(size, max(size // 4, 1000), 25, 0.7, seed=11).minimum(2).astype(np.int8)


def contacts(size: int) -> Any:
    """The upper triangle of a Hi-C map, whose integer counts fall off with distance."""
    rng = np.random.default_rng(12)
    first = rng.integers(0, size, 40 * size)
    second = first + (size ** rng.random(len(first)) ** 2).astype(int) - 1
    return _tally(first[second < size], second[second < size], (size, size))


def side(size: int, dimensions: int = 2) -> int:
    """The side of a square or cubic grid with about `size` points."""
    return round(math.pow(size, 1 / dimensions))


def stencil(size: int, dimensions: int = 2, shift: float = 0.0) -> Any:
    """The 5-point or 7-point negative Laplacian, plus `shift` on the diagonal."""
    n = side(size, dimensions)
    A = line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
    for _ in range(dimensions - 1):
        A = sp.kronsum(A, line)
    A = sp.csr_matrix(A + shift * sp.identity(A.shape[0]))
    A.eliminate_zeros()
    return A.sorted_indices()


def system(size: int, dimensions: int = 2, shift: float = 0.0) -> tuple[Any, Any]:
    """A stencil as a `csr_array`, and a right-hand side."""
    A = sp.csr_array(stencil(size, dimensions, shift))
    return A, dense(A.shape[0], seed=13)


def mesh(size: int) -> tuple[Any, Any]:
    """The points and triangles of a jittered square grid."""
    n = side(size)
    points = np.indices((n, n)).reshape(2, -1).T + 0.3 * positive(n * n, 2, seed=14)
    corner = np.arange(n * n, dtype=np.int32).reshape(n, n)[:-1, :-1].reshape(-1, 1)
    offsets = np.array([[0, n, 1], [1, n, n + 1]], dtype=np.int32)
    return points, np.vstack([corner + offsets[0], corner + offsets[1]])


def aggregates(size: int) -> Any:
    """The 3-by-3 block that holds each point of a square grid."""
    n = side(size)
    i, j = np.indices((n, n)) // 3
    return (i * ((n + 2) // 3) + j).ravel()


def image(size: int) -> Any:
    """A noisy bright disc on a square of about `size` pixels."""
    n = side(size)
    y, x = np.indices((n, n)) / n - 0.5
    return (np.hypot(x, y) < 0.3) + 0.1 * dense(n, n, seed=15)


def projector(size: int, angles: int = 12) -> Any:
    """The ray-by-pixel matrix of a parallel-beam scan of `image(size)`, in float32."""
    n = side(size)
    y, x = np.indices((n, n)).reshape(2, 1, -1) - n / 2
    theta = np.linspace(0, np.pi, angles, endpoint=False)[:, None]
    bins = (x * np.cos(theta) + y * np.sin(theta) + n).astype(int)
    rays = bins + 2 * n * np.arange(angles)[:, None]
    pixels = np.tile(np.arange(n * n), angles)
    return _tally(rays.ravel(), pixels, (2 * n * angles, n * n)).astype(np.float32)


def spectrum(size: int) -> Any:
    """Noisy peaks on a drifting baseline."""
    t = np.linspace(0, 1, size)
    return 2 + np.sin(3 * t) + np.cos(20 * t) ** 40 + 0.05 * dense(size, seed=16)
