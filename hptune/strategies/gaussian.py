"""The algebra that the Gaussian processes of the loss and of the cost share."""

import numpy as np

from hptune.space.dimensions import Array


def squares(rows: Array) -> Array:
    """Each row's sum of squares."""
    return np.einsum("ij,ij->i", rows, rows)


def whitener(covariance: Array) -> Array:
    """The matrix W for which W Wᵀ is the covariance's inverse."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T
