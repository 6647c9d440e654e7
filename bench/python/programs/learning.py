"""Machine learning, and signal and image processing."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve
from scipy.special import expit, softmax

from . import inputs, program


@program(lambda size: (inputs.features(size), inputs.labels(size, 2)))
def logistic_regression(X: Any, y: Any, rate: float = 0.5, batch: int = 512) -> Any:
    """Fit logistic regression with an intercept by mini-batch gradient descent."""
    X = sp.hstack([X, np.ones((X.shape[0], 1))]).tocsr()
    w = np.zeros(X.shape[1])
    for _ in range(2):
        for start in range(0, X.shape[0], batch):
            rows = X[start : start + batch]
            error = expit(rows.dot(w)) - y[start : start + batch]
            w -= rate * (rows.T.dot(error) / rows.shape[0] + 1e-4 * w)
    return w


@program(
    lambda size: (
        sp.csr_array(inputs.features(size)),
        inputs.positive(size, 8, seed=1),
        inputs.positive(8, inputs.vocabulary(size), seed=2),
    )
)
def nonnegative_factors(X: Any, W: Any, H: Any, iterations: int = 5) -> Any:
    """Factorise X by multiplicative updates and report the remaining error."""
    W, H = W.copy(), H.copy()
    for _ in range(iterations):
        H *= (W.T @ X) / (W.T @ W @ H + 1e-9)
        W *= (X @ H.T) / (W @ (H @ H.T) + 1e-9)
    error = X.data @ X.data - 2 * np.sum(W * (X @ H.T)) + np.sum((W.T @ W) * (H @ H.T))
    return W, H, np.sqrt(error)


@program(lambda size: (inputs.features(size), 8))
def soft_kmeans(X: Any, k: int, stiffness: float = 20.0) -> Any:
    """Cluster sparse rows around dense centres with soft assignments."""
    centers = X[:k].toarray()
    row_norms = np.asarray(X.power(2).sum(axis=1))
    for _ in range(4):
        distances = row_norms - 2 * X @ centers.T + (centers**2).sum(axis=1)
        weights = softmax(-stiffness * distances, axis=1)
        centers = (X.T @ weights / weights.sum(axis=0)).T
    return centers


@program(
    lambda size: (
        inputs.graph(size).astype(np.float32),
        inputs.features(size, np.float32),
        inputs.dense(inputs.vocabulary(size), 16, dtype=np.float32, seed=1),
        inputs.dense(16, 7, dtype=np.float32, seed=2),
    )
)
def graph_convolution(adjacency: Any, X: Any, W1: Any, W2: Any) -> Any:
    """Run the forward pass of a two-layer graph convolutional network."""
    A = sp.coo_matrix(adjacency + sp.eye(adjacency.shape[0], dtype=np.float32))
    scale = sp.diags(np.power(np.array(A.sum(1)), -0.5).flatten())
    A = scale.dot(A).dot(scale).tocsr()
    hidden = np.maximum(A.dot(X.dot(W1)), 0)
    return A.dot(hidden.dot(W2))


@program(lambda size: (sp.csr_array(inputs.counts(size)), inputs.labels(size, 5)))
def chi_squared_features(X: Any, y: Any) -> Any:
    """Scale features by their largest magnitude and score them against the labels."""
    largest = abs(X).max(axis=0).toarray().ravel()
    X = X.multiply(1 / np.maximum(largest, 1)).tocsr()
    Y = sp.eye_array(y.max() + 1, format="csr")[y]
    observed = (Y.T @ X).toarray()
    expected = np.outer(Y.mean(axis=0), X.sum(axis=0))
    return ((observed - expected) ** 2 / (expected + 1e-12)).sum(axis=0)


@program(lambda size: (inputs.spectrum(size), 1e3, 0.01))
def remove_baseline(y: Any, smoothness: float, asymmetry: float) -> Any:
    """Subtract a spectrum's baseline, estimated by asymmetric least squares."""
    n = len(y)
    D = sp.diags([1.0, -2.0, 1.0], [0, -1, -2], shape=(n, n - 2), format="csc")
    penalty = smoothness * D.dot(D.transpose())
    w = np.ones(n)
    for _ in range(3):
        baseline = spsolve(penalty + sp.spdiags(w, 0, n, n), w * y)
        w = asymmetry * (y > baseline) + (1 - asymmetry) * (y <= baseline)
    return y - baseline


@program(lambda size: (inputs.image(size), 0.1, 10))
def denoise_image(image: Any, contrast: float, steps: int) -> Any:
    """Smooth an image but keep its edges, by Perona-Malik diffusion."""
    n = image.shape[0]
    identity = sp.eye_array(n, format="csr")
    difference = identity[1:] - identity[:-1]
    G = sp.vstack([sp.kron(identity, difference), sp.kron(difference, identity)]).tocsr()
    u = image.flatten()
    for _ in range(steps):
        conductance = 1 / (1 + (G @ u / contrast) ** 2)
        L = G.T @ sp.diags_array(conductance) @ G
        u -= 0.2 * (L @ u)
    return u.reshape(image.shape)


def _scan(size: int) -> tuple[Any, Any]:
    """Build a projector and its measurements of an image."""
    A = inputs.projector(size)
    return A, A @ np.abs(inputs.image(size)).ravel().astype(np.float32)


@program(_scan)
def reconstruct_scan(A: Any, sinogram: Any, subsets: int = 4, passes: int = 5) -> Any:
    """Reconstruct a tomographic image by ordered-subset expectation maximisation."""
    blocks = [A[s::subsets] for s in range(subsets)]
    sensitivities = [block.sum(axis=0).A1 for block in blocks]
    x = np.ones(A.shape[1], dtype=np.float32)
    for _ in range(passes):
        for s, block in enumerate(blocks):
            ratio = sinogram[s::subsets] / (block @ x + 1e-6)
            seen = sensitivities[s] > 0
            x[seen] *= (block.T @ ratio)[seen] / sensitivities[s][seen]
    return x
