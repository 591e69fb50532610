"""The weights of a blend: a softmax over each user's candidates (McFadden's conditional logit, 1974)."""

from typing import NamedTuple

import numpy as np

_MOST_STEPS = 25
_TOP = 10  # the place at which a hit counts half
_GROUPS_AT_ONCE = 64  # their features stay in the processor's cache
_TOLERANCE = 0.05  # of the loss, which is about a log-likelihood


class Examples(NamedTuple):
    """Candidates whose outcome is known, in groups that compete: one user's, or all the new users'."""

    names: tuple[str, ...]
    features: np.ndarray  # names × candidates
    sizes: np.ndarray  # of the groups
    gains: np.ndarray  # what each candidate would have earned; each group has some
    offsets: np.ndarray  # the logarithm of how many candidates each stands for

    def shares(self, weights: np.ndarray) -> np.ndarray:
        return softmax(weights.astype(np.float32) @ self.features + self.offsets, self.sizes)

    def loss(self, shares: np.ndarray) -> float:
        return -float(np.sum(self.gains * np.log(shares), dtype=float))

    def places(self, weights: np.ndarray) -> np.ndarray:
        """About where each candidate comes in its group's list, from 1."""
        groups, starts = np.repeat(np.arange(len(self.sizes)), self.sizes), np.cumsum(self.sizes) - self.sizes
        order = np.lexsort((-(weights.astype(np.float32) @ self.features), groups))
        passed, places = np.cumsum(np.exp(self.offsets[order]), dtype=float), np.empty(len(order))
        places[order] = passed - np.append(0, passed)[starts][groups]
        return places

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


def variances(examples: Examples, weights: np.ndarray) -> np.ndarray:
    """Of each feature within a group, where the candidates are drawn by their shares under these weights."""
    return _derivatives(examples, examples.shares(weights))[1].diagonal() / examples.gains.sum()


def fit_top_weights(examples: Examples, start: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Fit twice. Only the top of a list is used, so the second time a hit counts less the lower it came."""
    weights = fit_weights(examples, start, penalties)
    gains = examples.gains / (1 + examples.places(weights) / _TOP)
    gains = (gains * examples.gains.sum() / gains.sum()).astype(np.float32)
    return fit_weights(examples._replace(gains=gains), start, penalties, weights)


def fit_weights(
    examples: Examples, start: np.ndarray, penalties: np.ndarray, guess: np.ndarray | None = None
) -> np.ndarray:
    """Minimise −Σ gain × log softmax(offset + w · x) + ½ Σ penalty × (w − start)², by Newton steps."""

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shares = examples.shares(weights)
        return penalties @ (weights - start) ** 2 / 2 + examples.loss(shares), shares

    weights = (start if guess is None else guess).astype(float)
    loss, shares = evaluate(weights)
    for _ in range(_MOST_STEPS):
        gradient, curvature = _derivatives(examples, shares)
        gradient += penalties * (weights - start)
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


def _derivatives(examples: Examples, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian of the loss, without its penalty."""
    names, features, sizes, gains, _ = examples
    bounds = np.append(0, np.cumsum(sizes))
    expected = shares * np.repeat(np.add.reduceat(gains, bounds[:-1]), sizes)
    curvature = np.zeros((len(names), len(names)))
    for first in range(0, len(sizes), _GROUPS_AT_ONCE):
        edges = bounds[first : first + _GROUPS_AT_ONCE + 1]
        span = slice(edges[0], edges[-1])
        means = np.add.reduceat(features[:, span] * shares[span], edges[:-1] - edges[0], axis=1)
        centred = (features[:, span] - np.repeat(means, np.diff(edges), axis=1)) * np.sqrt(expected[span])
        curvature += centred @ centred.T
    return (features @ (expected - gains)).astype(float), curvature
