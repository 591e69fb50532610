"""Regression of each item on the others, and EASE, which solves it in the smaller of its two forms."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix, diags

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.ranking.decay import Decaying
from cf4cf_cli.algorithms.top_items import spares_kernels
from cf4cf_cli.algorithms.training import Histories, TrainingSet
from cf4cf_cli.datasets.events import Shape

_LARGEST_KEPT = 8192  # rows of a Gram matrix that is kept for the next penalty


@dataclass(frozen=True)
class ItemForm:
    """A history x scores x − x P ÷ diag(P), where P = (XᵀX + Λ)⁻¹ is items × items."""

    weights: np.ndarray  # fitted items × fitted items
    fitted_items: np.ndarray
    note: str = ""
    half_life: str | float | None = None  # of the items in a history

    def score_histories(self, histories: Histories) -> np.ndarray:
        if histories.n_users and not spares_kernels(histories.matrix.shape):
            return next(self.score_blocks(histories, histories.n_users))
        scores = np.zeros(histories.matrix.shape, np.float32)
        scores[:, self.fitted_items] = histories.recency(self.half_life)[:, self.fitted_items] @ self.weights
        return scores

    def score_blocks(self, histories: Histories, size: int) -> Iterator[np.ndarray]:
        from cf4cf_cli.algorithms.ranking.products import product_blocks, spread_columns

        sources, items = histories.recency(self.half_life), self.fitted_items.astype(np.uint32)
        if np.array_equal(items, np.arange(histories.n_items)):
            return product_blocks(sources, self.weights, size)
        blocks = product_blocks(sources[:, items], self.weights, size)
        return (spread_columns(block, items, histories.n_items) for block in blocks)


@dataclass(frozen=True)
class UserForm:
    """The same scores by the Woodbury identity, from K = (X Λ⁻¹ Xᵀ + I)⁻¹, which is users × users.

    Λ P = I − XᵀK X Λ⁻¹, so x P Λ = x − x Λ⁻¹ XᵀK X. For a row of X, that is its own row of K X.
    """

    inverse: np.ndarray  # K
    columns: csr_matrix  # Xᵀ
    user_scales: np.ndarray  # the one value in each row of X, unless there is a half-life
    penalties: np.ndarray  # diag(Λ)
    residuals: np.ndarray  # diag(Λ P)
    note: str = ""
    half_life: str | float | None = None  # of the items in a history

    def score_histories(self, histories: Histories) -> np.ndarray:
        from cf4cf_cli.algorithms.ranking.products import dense_product

        sources, is_trained = histories.recency(self.half_life), histories.is_trained & (not self.half_life)
        mixtures = self.inverse[histories.users] / self.user_scales[histories.users, np.newaxis]
        if not is_trained.all():
            overlaps = dense_product(sources[~is_trained] @ diags(1 / self.penalties), self.columns)
            mixtures[~is_trained] = -overlaps @ self.inverse
        scores = np.ascontiguousarray(dense_product(self.columns, mixtures.T).T)
        scores *= -1 / self.residuals
        users, items = histories.row_users, sources.indices
        scores[users, items] += sources.data * (1 - ~is_trained[users] / self.residuals[items])
        return scores


class ItemRegression(Decaying):
    """An item's ridge penalty is regularization + dropout × its number of users (Steck, NeurIPS 2020).

    A user with n items weighs n^−user_damping, scaled so that the mean weight of a pair is 1.
    """

    regularization: float = Field(250, gt=0)
    dropout: float = Field(0, ge=0)
    user_damping: float = Field(0, ge=0, le=2)

    def penalties(self, train: TrainingSet) -> np.ndarray:
        return (self.regularization + self.dropout * train.item_counts).astype(np.float32)

    def design(self, train: TrainingSet) -> csr_matrix:
        """Users × items, holding the root of each pair's weight."""
        interactions = self.decayed(train)
        if self.user_damping and interactions.nnz:
            weights = train.user_counts[train.row_users] ** -self.user_damping
            interactions.data *= np.sqrt(weights / weights.mean()).astype(np.float32)
        return interactions


class EASE(ItemRegression):
    """Ridge regression of each item on all the others, in closed form (Steck, WWW 2019)."""

    search_space: ClassVar = {
        "regularization": Range(1.0, 5000.0),
        "dropout": Range(0.0, 5.0, log=False),
        "user_damping": Range(0.0, 1.0, log=False),
    }

    # Where users and items both outnumber it, only the most popular items are fitted, and the others score 0.
    max_items: int | None = Field(None, ge=1)

    def fit(self, train: TrainingSet, seed: int) -> ItemForm | UserForm:
        counts = train.item_counts
        present = int(np.count_nonzero(counts))
        fitted = min(max(present, 1), self.max_items or train.n_items)
        if train.n_users < fitted:
            return self._user_form(train)
        note = (
            f"max_items applied: fitted on the {fitted:,} most popular of {present:,} items"
            if fitted < present
            else ""
        )
        model = self._item_form(train, np.sort(np.argsort(-counts, kind="stable")[:fitted]))
        return replace(model, note="; ".join(filter(None, [note, model.note])))

    def memory(self, shape: Shape) -> int:
        side = min(shape.users, shape.items, self.max_items or shape.items)
        return FLOAT_BYTES * side**2 * (1 + (side <= _LARGEST_KEPT)) + 48 * shape.ratings

    def _item_form(self, train: TrainingSet, items: np.ndarray) -> ItemForm:
        """Rare items that share no user come last, where they are eliminated before the inversion."""
        from cf4cf_cli.algorithms.ranking.inversion import disjoint_rows, invert

        by_item = self.design(train).T.tocsr()
        is_apart = disjoint_rows(by_item[items])
        linked, apart = items[~is_apart], items[is_apart]
        items = np.concatenate([linked, apart])
        links = (by_item[linked] @ by_item[apart].T).T.tocsr() if len(apart) else None
        gram = self._gram(train, by_item[items], ("items", len(items)))
        weights = invert(gram, self.penalties(train)[items], links)
        weights *= -1 / weights.diagonal()
        np.fill_diagonal(weights, 0)
        return ItemForm(weights, items, **self.scoring(train))

    def _user_form(self, train: TrainingSet) -> UserForm:
        from cf4cf_cli.algorithms.ranking.inversion import invert
        from cf4cf_cli.algorithms.ranking.products import quadratic_forms

        # Λ is `regularization` times a diagonal that penalties with the same ratio have in common.
        design, ratio = self.design(train), self.dropout / self.regularization
        whitened = (design @ diags((1 + ratio * train.item_counts) ** -0.5)).tocsr()
        gram = self._gram(train, whitened, ("users", ratio))
        gram /= np.float32(self.regularization)
        inverse = invert(gram, np.ones(train.n_users, np.float32))
        residuals = 1 - quadratic_forms(whitened.T.tocsr(), inverse) / self.regularization
        scales = design.max(axis=1).toarray().ravel()
        return UserForm(
            inverse,
            design.T.tocsr(),
            np.where(scales > 0, scales, 1),
            self.penalties(train),
            residuals.astype(np.float32),
            **self.scoring(train),
        )

    def _gram(self, train: TrainingSet, rows: csr_matrix, key: Hashable) -> np.ndarray:
        """It is the same for every penalty, so the latest is kept where a copy costs less than counting."""
        from cf4cf_cli.algorithms.ranking.inversion import upper_gram

        side, paths = rows.shape[0], np.square(np.bincount(rows.indices), dtype=float).sum()
        if side > _LARGEST_KEPT or paths < side**2:
            return upper_gram(rows)
        key = key, self.user_damping, self.half_life
        return train.shared(key, lambda: upper_gram(rows), slot="gram").copy()
