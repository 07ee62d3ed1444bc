"""Which features of an activation to keep in a given number of channels, and what that loses.

A ReLU has one feature for each channel, and a leaky ReLU two: each side of it. The next layer
makes up those that are left out from the others, by least squares. A feature that is kept more
than once gets finer levels.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

_ROWS_PER_FEATURE = 64
_STRESS, _STRESS_SHARE = 1.5, 0.01
_MOST_COPIES = 6


class Choice(NamedTuple):
    channels: np.ndarray
    signs: np.ndarray
    mix: np.ndarray
    """[new, old]: the old channels from the new ones."""


class Features:
    """From rows of the activation's input in two sets of samples, and of its result's gradient."""

    def __init__(
        self, alpha: float, taught: np.ndarray, tested: np.ndarray, gradients: np.ndarray
    ) -> None:
        self.alpha, self.count = alpha, taught.shape[1]
        self.whole = np.kron(np.c_[[1, -alpha] if alpha else [1]], np.eye(self.count))
        self.effect = gradients.T.astype(float) @ gradients / len(gradients)
        self.taught, self.tested = self._moments(taught), self._moments(tested)
        features = self._features(np.concatenate([taught, tested]))
        squares = (features.max(0).astype(float) / 255) ** 2 / 12
        noise = squares * (features > 0).mean(0)
        # The sides of a leaky ReLU share their grid.
        own = 4 * squares.reshape(2, -1).max(0) if alpha else noise
        self.cost_as_it_is = float(np.diag(self.effect) @ own)
        self.noise = noise + 1e-6 * noise.mean()
        has_rows = len(features) >= _ROWS_PER_FEATURE * len(noise)
        self.is_known = has_rows and 0 < self.cost_as_it_is < np.inf

    def _features(self, rows: np.ndarray) -> np.ndarray:
        return np.maximum(np.concatenate([rows, -rows], 1) if self.alpha else rows, 0)

    def _moments(self, rows: np.ndarray) -> np.ndarray:
        """With a share of more extreme rows, as a channel that is silent here may not be always."""
        mean = rows.mean(0)
        usual = self._features(rows).astype(float)
        extreme = self._features(mean + _STRESS * (rows[::4] - mean)).astype(float)
        return usual.T @ usual / len(usual) + _STRESS_SHARE * extreme.T @ extreme / len(extreme)

    def _solved(self, moments: np.ndarray, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse moments of the kept features, and the mix of them for each channel."""
        (kept,) = np.nonzero(copies)
        left = np.diag(self.noise[kept] / copies[kept] ** 2)
        inverse = np.linalg.inv(moments[np.ix_(kept, kept)] + left)
        return inverse, inverse @ (moments[kept] @ self.whole)

    def allotments(self, sizes: Collection[int]) -> Iterator[np.ndarray]:
        """The copies of each feature for these numbers of channels; the least missed go first."""
        copies = np.full(len(self.noise), _MOST_COPIES)
        while copies.sum() > min(sizes):
            (kept,) = np.nonzero(copies)
            each, (inverse, mix) = copies[kept], self._solved(self.taught, copies)
            rise = self.noise[kept] * (1 / np.maximum(each - 1, 1e-9) ** 2 - 1 / each**2)
            losses = ((mix @ self.effect) * mix).sum(1) / (1 / rise + np.diag(inverse))
            # Features stand in for each other, so only one goes for good at a time.
            order = losses.argsort()[: max(1, (copies.sum() - max(sizes)) // 4)]
            copies[kept[order[: np.argmax([*(each[order][:-1] == 1), True]) + 1]]] -= 1
            if copies.sum() in sizes:
                yield copies.copy()

    def cost(self, copies: np.ndarray) -> float:
        """The squared error of the outputs, on the samples that had no say in the choice."""
        (kept,) = np.nonzero(copies)
        mix, missed = self._solved(self.taught, copies)[1], self.whole.copy()
        missed[kept] -= mix
        rounding = mix.T * (self.noise[kept] / copies[kept] ** 2) @ mix
        return float(((missed.T @ self.tested @ missed + rounding) * self.effect).sum())

    def choice(self, copies: np.ndarray) -> Choice:
        (kept,) = np.nonzero(copies)
        mix = self._solved((self.taught + self.tested) / 2, copies)[1] / copies[kept, None]
        sides, channels = np.divmod(np.repeat(kept, copies[kept]), self.count)
        return Choice(channels, 1 - 2 * sides, np.repeat(mix, copies[kept], 0))
