"""Gradient episodic memory: the nearest gradient that harms no past scenario (eq. 3 and 4)."""

from __future__ import annotations

import numpy as np
import torch
from scipy.optimize import nnls

RANK_TOLERANCE = 1e-10  # of the largest eigenvalue of the unit gradients' Gram matrix


class Constraints:
    """The cone of gradients g with ⟨g, gᵣ⟩ ≥ 0 for each row gᵣ of `past` (scenarios, weights)."""

    def __init__(self, past: torch.Tensor) -> None:
        # Only directions matter, so unit rows make every tolerance free of the loss's scale.
        rows = past.double()
        lengths = rows.norm(dim=1)
        rows = rows[lengths > 0] / lengths[lengths > 0, None]
        self._rows = rows.to(past.dtype)
        values, vectors = np.linalg.eigh((rows @ rows.T).cpu().numpy())
        # Dependent gradients make the dual singular. Within their span it is not, so it is
        # solved there, as non-negative least squares and with no ridge to bias it.
        spanned = values > RANK_TOLERANCE * values.max(initial=0)
        roots, basis = np.sqrt(values[spanned, None]), vectors[:, spanned].T
        self._root, self._whiten = roots * basis, basis / roots

    def project(self, gradient: torch.Tensor) -> torch.Tensor:
        """g + Gᵀv, where v ≥ 0 minimises ½ vᵀGGᵀv + vᵀGg."""
        overlaps = (self._rows @ gradient).double().cpu().numpy()
        if not (overlaps < 0).any():
            return gradient
        size = np.abs(overlaps).max()
        dual, _ = nnls(self._root, -self._whiten @ (overlaps / size), maxiter=100 * len(overlaps))
        return gradient + torch.as_tensor(dual * size).to(gradient) @ self._rows
