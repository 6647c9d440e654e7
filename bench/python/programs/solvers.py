"""Partial differential equations, iterative solvers, multigrid setup and optimisation."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from . import inputs, program


@program(lambda size: inputs.system(size, 3, shift=0.1))
def conjugate_gradient(A: Any, b: Any, tol: float = 1e-10) -> Any:
    """Solve a positive definite system by conjugate gradients with Jacobi preconditioning."""
    M = sp.diags_array(1 / A.diagonal())
    x = np.zeros_like(b)
    r = b.copy()
    p = M @ r
    rz = r @ p
    while np.linalg.norm(r) > tol * np.linalg.norm(b):
        Ap = A @ p
        alpha = rz / (p @ Ap)
        x += alpha * p
        r -= alpha * Ap
        z = M @ r
        rz, previous = r @ z, rz
        p = z + (rz / previous) * p
    return x


@program(lambda size: (inputs.stencil(size, shift=1.0), inputs.system(size)[1]))
def jacobi(A: Any, b: Any, tol: float = 1e-9, max_iterations: int = 500) -> Any:
    """Solve a diagonally dominant system by Jacobi iteration."""
    diagonal = A.diagonal()
    off_diagonal = sp.tril(A, -1) + sp.triu(A, 1)
    x = np.zeros(len(b))
    for _ in range(max_iterations):
        x = (b - off_diagonal.dot(x)) / diagonal
        if np.linalg.norm(b - A.dot(x), np.inf) < tol:
            break
    return x


@program(lambda size: (inputs.image(size), 0.2, 50))
def heat_equation(initial: Any, dt: float, steps: int) -> Any:
    """Advance the 2-D heat equation with explicit Euler steps."""
    n = initial.shape[0]
    second = sp.diags([1.0, -2.0, 1.0], [-1, 0, 1], shape=(n, n))
    laplacian = sp.kron(sp.eye(n), second) + sp.kron(second, sp.eye(n))
    step = (sp.identity(n * n) + dt * laplacian).tocsr()
    u = initial.ravel()
    for _ in range(steps):
        u = step @ u
    return u.reshape(n, n)


@program(inputs.mesh)
def assemble_stiffness(points: Any, triangles: Any) -> Any:
    """Assemble the stiffness matrix of linear finite elements on triangles."""
    n = len(points)
    edges = points[triangles[:, [2, 0, 1]]] - points[triangles[:, [1, 2, 0]]]
    area = 0.5 * np.abs(edges[:, 0, 0] * edges[:, 1, 1] - edges[:, 0, 1] * edges[:, 1, 0])
    K = sp.csr_matrix((n, n))
    for i in range(3):
        for j in range(3):
            values = (edges[:, i] * edges[:, j]).sum(axis=1) / (4 * area)
            K += sp.csr_matrix((values, (triangles[:, i], triangles[:, j])), shape=(n, n))
    return K


@program(lambda size: (*inputs.system(size, 3), np.arange(2 * inputs.side(size, 3) ** 2), 1.0))
def apply_dirichlet(A: Any, b: Any, boundary: Any, value: float) -> None:
    """Fix the boundary values of a linear system in place, keeping it symmetric."""
    b -= A[:, boundary] @ np.full(len(boundary), value)
    b[boundary] = value
    for row in boundary:
        A.data[A.indptr[row] : A.indptr[row + 1]] = 0
    A.data[np.isin(A.indices, boundary)] = 0
    A[boundary, boundary] = 1.0
    A.eliminate_zeros()


@program(lambda size: (sp.csr_array(inputs.stencil(size)), inputs.aggregates(size)))
def smoothed_aggregation(A: Any, aggregates: Any, omega: float = 4 / 3) -> Any:
    """Build a multigrid level's smoothed prolongator and Galerkin operator."""
    n = A.shape[0]
    sizes = np.bincount(aggregates)
    T = sp.csr_array((1 / np.sqrt(sizes[aggregates]), aggregates, np.arange(n + 1)))
    scaled = sp.diags_array(1 / A.diagonal()) @ A
    radius = abs(scaled).sum(axis=1).max()
    P = T - (omega / radius) * (scaled @ T)
    return P, (P.T @ A @ P).tocsr()


@program(lambda size: (inputs.stencil(size), inputs.side(size)))
def stokes_system(K: Any, n: int, stabilization: float = 0.01) -> Any:
    """Assemble a Stokes saddle-point matrix and an approximate Schur complement."""
    difference = sp.eye(n, k=1) - sp.eye(n)
    identity = sp.identity(n)
    B = sp.hstack([sp.kron(identity, difference), sp.kron(difference, identity)]).tocsr()
    A = sp.block_diag((K, K), format="csr")
    C = stabilization * K
    saddle = sp.bmat([[A, B.T], [B, -C]], format="csc")
    return saddle, B * sp.diags(1 / A.diagonal()) * B.T + C


@program(
    lambda size: (
        sp.csc_array(inputs.features(size)),
        inputs.positive(size, seed=1),
        inputs.positive(inputs.vocabulary(size), seed=2),
    )
)
def linear_program(A: Any, b: Any, c: Any, iterations: int = 20) -> Any:
    """Minimise c @ x with A @ x >= b and x >= 0 by preconditioned primal-dual steps."""
    magnitude = abs(A)
    tau = 1 / np.maximum(magnitude.sum(axis=0), 1e-8)
    sigma = 1 / np.maximum(magnitude.sum(axis=1), 1e-8)
    x, y = np.zeros(A.shape[1]), np.zeros(A.shape[0])
    for _ in range(iterations):
        x_new = np.maximum(x - tau * (c - A.T @ y), 0)
        y = np.maximum(y + sigma * (b - A @ (2 * x_new - x)), 0)
        x = x_new
    return x, y
