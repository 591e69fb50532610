"""Fitted models that several algorithms share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.fold_in import UserPrior, spread_sample
from cf4cf_cli.algorithms.top_items import NO_ITEM, Lists, TieOrder, spares_kernels, top_items, top_of_product
from cf4cf_cli.algorithms.training import Histories

_RIVALS = 512
_MOST_PAIRED_ITEMS = 2000
_FIRST_WIDTH, _CELLS_AT_ONCE = 256, 2**18


@dataclass(frozen=True)
class FactorModel:
    """Scores are dot products of user and item factors.

    A history that was not trained on is folded in. With the item factors Q held still, its factors are
    (QᵀQ + Qᵀ(C − I)Q + regularization × I)⁻¹ QᵀC1 over its items, where C = base + confidence × its entries
    (Hu, Koren and Volinsky, ICDM 2008). With a `half_life` every history is folded in, and an item's terms
    in both C − I and C1 are scaled by its recency.

    A model with `rivals` was trained to tell items apart, so its scores have no such scale. Its factors p for
    a history maximise Σ_i mean_j log σ(p · (q_i − q_j)) + log prior(p), over the history's items i and the
    rivals j (Rendle et al., UAI 2009). The prior is the normal distribution of the trained users, and a
    `half_life` scales an item's term by its recency.
    """

    user_factors: np.ndarray  # users × factors
    item_columns: np.ndarray  # factors × items
    confidence: float = 0.0
    regularization: float = 1.0
    half_life: str | float | None = None
    note: str = ""
    base: float = 1.0
    weigh_counts: bool = True
    rivals: np.ndarray | None = None  # items that stand for those that a user lacks

    @classmethod
    def of(cls, user_factors: np.ndarray, item_factors: np.ndarray, **fold_in: Any) -> "FactorModel":
        return cls(
            np.asarray(user_factors, np.float32), np.ascontiguousarray(item_factors.T, np.float32), **fold_in
        )

    def score_histories(self, histories: Histories) -> np.ndarray:
        return self._factors(histories) @ self.item_columns

    def best_items(self, histories: Histories, order: TieOrder, length: int) -> Lists:
        """Exact, but it scores only the items that could make a list (Teflioudi et al., SIGMOD 2015).

        As p · q ≤ ‖p‖ ‖q‖, items are taken by falling ‖q‖ until no later one can reach the last listed score.
        """
        factors, excluded = self._factors(histories), histories.excluded
        items, norms, rows = self._by_norm
        reach = np.linalg.norm(factors, axis=1) * 1.001  # room for rounding
        lists = Lists.empty(len(factors), length)
        unsettled, width = np.arange(len(factors)), max(_FIRST_WIDTH, 4 * length)
        while len(unsettled):
            step = max(32, _CELLS_AT_ONCE // width)
            for part in np.split(unsettled, range(step, len(unsettled), step)):
                lists.items[part], lists.scores[part] = top_items(
                    factors[part] @ rows[:width].T, excluded[part], order, length, items[:width]
                )
            if width >= len(items):
                break
            is_beyond_reach = lists.scores[unsettled, -1] > reach[unsettled] * norms[width]
            unsettled = unsettled[~is_beyond_reach | (lists.items[unsettled, -1] == NO_ITEM)]
            # Where few users settle, a narrow pass would only be repeated.
            width = 3 * width if 6 * width < len(items) else len(items)
        return lists

    @cached_property
    def _by_norm(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        norms = np.linalg.norm(self.item_columns, axis=0)
        items = np.argsort(-norms, kind="stable").astype(np.int32)
        return items, norms[items], self.item_columns.T[items]

    def _factors(self, histories: Histories) -> np.ndarray:
        factors = self.user_factors[histories.users]
        if len(changed := np.flatnonzero(~histories.is_trained | bool(self.half_life))):
            fold_in = self._by_least_squares if self.rivals is None else self._by_pairs
            factors[changed] = fold_in(histories.take(changed))
        return factors

    @cached_property
    def _whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """Z = Q R and R, where R Rᵀ = (QᵀQ + regularization × I)⁻¹."""
        columns = self.item_columns.astype(np.float64)
        strengths, directions = np.linalg.eigh(columns @ columns.T)
        root = directions / np.sqrt(strengths.clip(0) + self.regularization)
        return columns.T @ root, root

    def _by_least_squares(self, histories: Histories) -> np.ndarray:
        """Histories of one length are solved together, in the smaller of two equivalent systems."""
        (whitened, root), matrix, counts = self._whitened, histories.matrix, histories.user_counts
        recency = histories.recency(self.half_life).data.astype(np.float64)
        excess = (self.base - 1 + self.confidence * (matrix.data if self.weigh_counts else 1)) * recency
        solved = np.zeros((len(counts), len(root)))
        for count in np.unique(counts[counts > 0]).tolist():
            users = np.flatnonzero(counts == count)
            step = max(1, _CELLS_AT_ONCE // (count * len(root)))
            for part in np.split(users, range(step, len(users), step)):
                entries = matrix.indptr[part, np.newaxis] + np.arange(count)
                own, weights = whitened[matrix.indices[entries]], excess[entries][..., np.newaxis]
                targets = recency[entries][..., np.newaxis] + weights
                if count < len(root):
                    found = own.mT @ np.linalg.solve(np.eye(count) + weights * own @ own.mT, targets)
                else:
                    found = np.linalg.solve(np.eye(len(root)) + own.mT @ (weights * own), own.mT @ targets)
                solved[part] = found[..., 0]
        return solved @ root.T

    @cached_property
    def _prior(self) -> UserPrior:
        return UserPrior.of(self.user_factors[spread_sample(len(self.user_factors))])

    def _by_pairs(self, histories: Histories) -> np.ndarray:
        rows, matrix = self.item_columns.T, histories.recency(self.half_life)
        rivals, factors = rows[self.rivals].astype(np.float64), []
        for start, end in pairwise(matrix.indptr):
            entries = np.arange(start, end)[spread_sample(end - start, _MOST_PAIRED_ITEMS)]
            own, weights = rows[matrix.indices[entries]].astype(np.float64), matrix.data[entries, np.newaxis]
            factors.append(self._prior.most_probable(partial(_pairwise_slopes, own, weights, rivals)))
        return np.array(factors)


def rival_items(weights: np.ndarray) -> np.ndarray:
    """For `FactorModel.rivals`, from how often training draws each item as a negative."""
    return even_steps(weights, _RIVALS)


def even_steps(weights: np.ndarray, count: int) -> np.ndarray:
    """So many positions, each of which occurs in proportion to its weight: a systematic sample."""
    totals = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1]).astype(np.int32)


def _pairwise_slopes(
    own: np.ndarray, weights: np.ndarray, rivals: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    misses = (1 - np.tanh(np.subtract.outer(own @ factors, rivals @ factors) / 2)) / 2
    pulls = weights / len(rivals) * misses
    bends = pulls * (1 - misses)
    across = own.T @ (bends @ rivals)
    curvature = own.T * bends.sum(axis=1) @ own + rivals.T * bends.sum(axis=0) @ rivals - across - across.T
    return pulls.sum(axis=1) @ own - pulls.sum(axis=0) @ rivals, curvature


class SparseProduct:
    """A model whose scores are the product of two sparse matrices."""

    def operands(self, histories: Histories) -> tuple[csr_matrix, csr_matrix]:
        """Histories × something, and that × items."""
        raise NotImplementedError

    def score_histories(self, histories: Histories) -> np.ndarray:
        if spares_kernels(histories.matrix.shape):
            return self.sparse_scores(histories).toarray().astype(np.float32, copy=False)
        from cf4cf_cli.algorithms.ranking.products import dense_product

        return dense_product(*self.operands(histories))

    def score_blocks(self, histories: Histories, size: int) -> Iterator[np.ndarray]:
        from cf4cf_cli.algorithms.ranking.products import product_blocks

        return product_blocks(*self.operands(histories), size)

    def sparse_scores(self, histories: Histories) -> csr_matrix:
        left, right = self.operands(histories)
        return left @ right

    def best_items(self, histories: Histories, order: TieOrder, length: int) -> Lists:
        return top_of_product(*self.operands(histories), histories.excluded, order, length)


class SumOfWeights(SparseProduct):
    """An item's score is the sum of its weights from the items in a history."""

    weights: csr_matrix  # source items × target items

    def sources(self, histories: Histories) -> csr_matrix:
        """How much each item of a history counts."""
        raise NotImplementedError

    def operands(self, histories: Histories) -> tuple[csr_matrix, csr_matrix]:
        return self.sources(histories), self.weights


@dataclass(frozen=True)
class ItemWeights(SumOfWeights):
    weights: csr_matrix
    weigh_counts: bool = False
    half_life: str | float | None = None  # of the items in a history
    note: str = ""

    def sources(self, histories: Histories) -> csr_matrix:
        return histories.matrix if self.weigh_counts else histories.recency(self.half_life)
