"""Online Bayesian linear regression, for any loss with a slope and a curvature."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from driver_tl_ros.samples import Array


class OnlineRegression:
    """Weights with a Gaussian prior, which take one Newton step for each batch of rows.

    `prior` is (terms,), or (terms, outputs) for outputs that share their rows. It may be complex.
    `spread` is each term's prior standard deviation; a term with 0 keeps its prior weight.
    With each row, the covariance goes back to the prior's by the share `forgetting`, so that the
    weights can follow a slow change.
    """

    def __init__(self, prior: ArrayLike, spread: ArrayLike, forgetting: float = 0.0) -> None:
        self.weights: Array = np.asarray(prior) * 1.0  # replaced, never changed in place
        self._covariance = self._prior_covariance = np.diag(np.square(spread, dtype=float))
        self._forgetting = forgetting

    def update(self, x: Array, slopes: Array, curvatures: Array) -> None:
        """Learn from the rows `x` (n, terms).

        `slopes` (n,) or (n, outputs) and `curvatures` (n,) are the first and the negated second
        derivative of each row's log-likelihood, at its present prediction `x @ weights`:

            least squares    (y - prediction) / variance    1 / variance
            logistic         y - p                          p (1 - p)
            quantile q       (y > prediction) - (1 - q)     the errors' density at that quantile

        For least squares the step is exact, and this is the Kalman filter.
        """
        kept = (1 - self._forgetting) ** len(x)
        covariance = kept * self._covariance + (1 - kept) * self._prior_covariance
        transposed = x.conj().T
        information = (transposed * curvatures) @ x
        # The inverse of (covariance⁻¹ + information), in a form that allows a spread of 0.
        self._covariance = np.linalg.solve(
            np.eye(len(covariance)) + covariance @ information, covariance
        )
        self.weights = self.weights + self._covariance @ (transposed @ slopes)
