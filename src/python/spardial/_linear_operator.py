"""An optimized matrix, as one of SciPy's operators."""

from typing import Any

import numpy as np
import scipy.sparse.linalg

from ._optimized import OptimizedMatrix, optimize


class LinearOperator(scipy.sparse.linalg.LinearOperator):  # type: ignore[misc]
    """An optimized copy of a sparse matrix, for SciPy's solvers. The first product with its adjoint
    makes one of its transpose too."""

    def __init__(self, A: Any) -> None:
        self._matrix = A if isinstance(A, OptimizedMatrix) else optimize(A)
        super().__init__(self._matrix.dtype, self._matrix.shape)

    def _matmat(self, X: Any) -> Any:
        return self._matrix.matmat(X)

    def _rmatmat(self, X: Any) -> Any:
        return self._matrix.rmatmat(X)

    def _matvec(self, x: Any) -> Any:
        return self._matrix.matvec(np.asarray(x).reshape(-1))

    def _rmatvec(self, x: Any) -> Any:
        return self._matrix.rmatvec(np.asarray(x).reshape(-1))
