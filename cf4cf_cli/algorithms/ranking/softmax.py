"""The weights of a blend: a softmax over each user's candidates (McFadden's conditional logit, 1974)."""

from typing import NamedTuple

import numpy as np

_MOST_STEPS = 25
_TOLERANCE = 0.02  # of the loss, which is about a log-likelihood


class Examples(NamedTuple):
    """Candidates whose outcome is known, in groups that compete: one user's, or all the new users'."""

    names: tuple[str, ...]
    features: np.ndarray  # names × candidates
    sizes: np.ndarray  # of the groups
    gains: np.ndarray  # what each candidate would have earned; each group has some
    offsets: np.ndarray  # the logarithm of how many candidates each stands for

    @classmethod
    def joined(cls, parts: list["Examples"], weights: list[float], names: tuple[str, ...]) -> "Examples":
        """A feature that a part lacks is 0 there."""
        features = np.zeros((len(names), sum(len(part.gains) for part in parts)), np.float32)
        start = 0
        for part in parts:
            for name, values in zip(part.names, part.features, strict=True):
                if name in names:
                    features[names.index(name), start : start + len(values)] = values
            start += len(part.gains)
        return cls(
            names,
            features,
            np.concatenate([part.sizes for part in parts]),
            np.concatenate(
                [part.gains * np.float32(weight) for part, weight in zip(parts, weights, strict=True)]
            ),
            np.concatenate([part.offsets for part in parts]),
        )


def softmax(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Within each of the consecutive groups with these sizes. None reaches 0."""
    sizes = sizes[sizes > 0]
    starts = np.cumsum(sizes) - sizes
    powers = np.exp(np.maximum(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes), -70))
    return powers / np.repeat(np.add.reduceat(powers, starts), sizes)


def fit_weights(examples: Examples, start: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Minimise −Σ gain × log softmax(offset + w · x) + ½ Σ penalty × (w − start)², by Newton steps."""
    _, features, sizes, gains, offsets = examples
    starts = np.cumsum(sizes) - sizes
    totals = np.add.reduceat(gains, starts)

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax(weights.astype(np.float32) @ features + offsets, sizes)
        return penalties @ (weights - start) ** 2 / 2 - np.sum(gains * np.log(shares), dtype=float), shares

    weights = start.astype(float)
    loss, shares = evaluate(weights)
    for _ in range(_MOST_STEPS):
        expected = shares * np.repeat(totals, sizes)
        gradient = features @ (expected - gains) + penalties * (weights - start)
        centred = features - np.repeat(np.add.reduceat(features * shares, starts, axis=1), sizes, axis=1)
        centred *= np.sqrt(expected)
        curvature = (centred @ centred.T).astype(float)
        # The small extra term keeps the matrix positive definite in spite of single precision.
        step = np.linalg.solve(curvature + np.diag(penalties + 1e-5 * curvature.diagonal()), gradient)
        if gradient @ step < _TOLERANCE:
            break
        for _ in range(20):
            new_loss, new_shares = evaluate(weights - step)
            if new_loss < loss:
                break
            step /= 2
        else:
            break
        weights, loss, shares = weights - step, new_loss, new_shares
    return weights
