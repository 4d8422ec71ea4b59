"""Adam in the eigenbasis of each layer's input side (one-sided SOAP, Vyas et al. 2024).

A layer's inputs are strongly correlated. Rotating that away reaches a given error in about half
of Adam's steps, for a third more time a step.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch

MOMENTUM, MEMORY = 0.9, 0.99
STATISTICS_EVERY = 4  # steps
FIRST_ROTATIONS = (8, 32)  # steps
ROTATE_EVERY = 100
MIN_OUTPUTS = 8  # fewer rows say too little about the inputs


class Optimiser:
    """For `weights`, a vector that holds tensors of the given `shapes` end to end."""

    def __init__(self, weights: torch.Tensor, shapes: Sequence[torch.Size]) -> None:
        self._steps = 0
        # Every per-weight quantity as a vector, and as views of its matrices.
        self._gradient, self._mean, self._square, self._scratch = weights.new_zeros(4, len(weights))

        def matrices(vector: torch.Tensor) -> list[torch.Tensor]:
            parts = zip(vector.split([shape.numel() for shape in shapes]), shapes, strict=True)
            return [p.view(s) for p, s in parts if len(s) == 2 and s[0] >= MIN_OUTPUTS]

        self._gradients, self._means = matrices(self._gradient), matrices(self._mean)
        self._squares, self._scratches = matrices(self._square), matrices(self._scratch)
        self._bases = [torch.eye(m.shape[1], device=weights.device) for m in self._means]
        self._covariances = [1e-20 * basis for basis in self._bases]

    def direction(self, gradient: torch.Tensor) -> torch.Tensor:
        """The next step against `gradient`, for a learning rate of 1."""
        self._steps += 1
        self._gradient.copy_(gradient)
        if self._steps % STATISTICS_EVERY == 0 or self._steps < FIRST_ROTATIONS[0]:
            for covariance, part in zip(self._covariances, self._gradients, strict=True):
                covariance.addmm_(part.T, part, beta=0.95)
        if self._steps in FIRST_ROTATIONS or self._steps % ROTATE_EVERY == 0:
            self._rotate()

        rotated = self._scratch.copy_(gradient)
        for part, basis, out in zip(self._gradients, self._bases, self._scratches, strict=True):
            torch.mm(part, basis, out=out)
        self._mean.lerp_(rotated, 1 - MOMENTUM)
        self._square.mul_(MEMORY).addcmul_(rotated, rotated, value=1 - MEMORY)
        torch.add(self._square, 1e-16, out=rotated).rsqrt_().mul_(self._mean)
        update = self._gradient.copy_(rotated)
        for part, basis, out in zip(self._scratches, self._bases, self._gradients, strict=True):
            torch.mm(part, basis.T, out=out)
        unbiased = (1 - MEMORY**self._steps) ** 0.5 / (1 - MOMENTUM**self._steps)
        return update.mul_(unbiased)

    def _rotate(self) -> None:
        """Move to the present eigenbases, taking the moments along."""
        for index, covariance in enumerate(self._covariances):
            # Double precision, because the single-precision solver can fail on a low rank.
            basis = torch.linalg.eigh(covariance.double())[1].float()
            change = self._bases[index].T @ basis
            self._means[index].copy_(self._means[index] @ change)
            self._squares[index].copy_(self._squares[index] @ change.square())
            self._bases[index] = basis
