"""EASE, solved in whichever of its two forms has the smaller matrix."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix, diags

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.ranking.linear import ItemRegression
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape


@dataclass(frozen=True)
class ItemForm:
    """Scores are X − X P ÷ diag(P), where P = (XᵀX + Λ)⁻¹ is items × items."""

    interactions: csr_matrix  # users × fitted items
    weights: np.ndarray  # fitted items × fitted items
    fitted_items: np.ndarray
    n_items: int
    note: str

    @classmethod
    def solve(
        cls, interactions: csr_matrix, penalties: np.ndarray, items: np.ndarray, note: str
    ) -> "ItemForm":
        from cf4cf_cli.algorithms.ranking.inverse import regularised_inverse

        columns = interactions[:, items]
        weights = regularised_inverse(columns.T.tocsr(), penalties[items])
        weights *= -1 / weights.diagonal()
        np.fill_diagonal(weights, 0)
        return cls(columns, weights, items, interactions.shape[1], note)

    def score_users(self, users: np.ndarray) -> np.ndarray:
        from cf4cf_cli.algorithms.ranking.products import dense_rows, spread_columns

        return spread_columns(
            dense_rows(self.interactions, users, self.weights), self.fitted_items, self.n_items
        )


@dataclass(frozen=True)
class UserForm:
    """The same scores by the Woodbury identity, from K = (X Λ⁻¹ Xᵀ + I)⁻¹, which is users × users."""

    interactions: csr_matrix
    scaled_columns: csr_matrix  # items × users: −Xᵀ ÷ (Λ diag(P))
    inverse: np.ndarray

    @classmethod
    def solve(cls, interactions: csr_matrix, penalties: np.ndarray) -> "UserForm":
        from cf4cf_cli.algorithms.ranking.inverse import quadratic_forms, regularised_inverse

        whitened = (interactions @ diags(penalties**-0.5)).tocsr()
        inverse = regularised_inverse(whitened, np.ones(interactions.shape[0], np.float32))
        explained = quadratic_forms(whitened.T.tocsr(), inverse)
        return cls(interactions, (diags(1 / (explained - 1)) @ interactions.T).tocsr(), inverse)

    def score_users(self, users: np.ndarray) -> np.ndarray:
        from cf4cf_cli.algorithms.ranking.products import dense_rows

        every_item = np.arange(self.scaled_columns.shape[0])
        scores = np.ascontiguousarray(dense_rows(self.scaled_columns, every_item, self.inverse[users].T).T)
        own = self.interactions[users].tocoo()
        scores[own.row, own.col] += own.data
        return scores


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
        interactions, penalties = self.design(train), self.penalties(train)
        present = int(np.count_nonzero(counts))
        fitted = min(max(present, 1), self.max_items or train.n_items)
        if train.n_users < fitted:
            return UserForm.solve(interactions, penalties)
        note = (
            f"max_items applied: fitted on the {fitted:,} most popular of {present:,} items"
            if fitted < present
            else ""
        )
        return ItemForm.solve(
            interactions, penalties, np.sort(np.argsort(-counts, kind="stable")[:fitted]), note
        )

    def memory(self, shape: Shape) -> int:
        side = min(shape.users, shape.items, self.max_items or shape.items)
        return FLOAT_BYTES * side**2 + 48 * shape.ratings
