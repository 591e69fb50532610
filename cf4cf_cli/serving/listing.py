"""Lists for users, with their reasons, and for items: in the model's codes, and on the file's scale."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from cf4cf_cli.algorithms.ranking.popularity import OwnItems, Popularity
from cf4cf_cli.algorithms.top_items import NO_ITEM, Lists, load_kernels, top_items
from cf4cf_cli.algorithms.training import NEW, Histories
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING, Events
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.machine import usable_cpus
from cf4cf_cli.serving.audience import GivenHistories
from cf4cf_cli.serving.parts import is_built_in
from cf4cf_cli.threads import in_threads

Result = TypeVar("Result")
REASONS = ("history", "trending", "bought before", "popular")
_HISTORY, _TRENDING, _BOUGHT_BEFORE, _POPULAR = range(4)
_LINES_AT_ONCE, _MOST_AT_ONCE, _CELLS_AT_ONCE = 2**18, 4096, 2**22


class Lines(NamedTuple):
    """A value for each listed item."""

    owners: np.ndarray  # the position of the history, or the code of the item, whose list it is in
    items: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray
    reasons: np.ndarray | None = None  # places in `REASONS`
    causes: np.ndarray | None = None  # the user's own item that adds most, or `NO_ITEM`


@dataclass(frozen=True, eq=False)
class Listing:
    recommender: Recommender
    length: int
    is_allowed: np.ndarray | None = None
    why: bool = False

    def for_users(self, histories: Histories, positions: np.ndarray) -> Lines:
        block = histories if len(positions) == histories.n_users else histories.take(positions)
        lists = self.recommender.lists(block, self.length, self.is_allowed)
        reasons = self._reasons(block, lists) if self.why else ()
        return _lines(
            positions, lists._replace(scores=on_own_scale(self.recommender, lists.scores)), *reasons
        )

    def for_items(self, items: np.ndarray) -> Lines:
        """The list of a visitor who has only that item, from a blend without its trends.

        With ratings, the items that liking it lifts most.
        """
        recommender = self.recommender
        if not recommender.reads_histories:
            raise InputError(
                f"{recommender.configuration.name} scores only the users that it was fitted on, "
                "so it cannot say which items are similar; give it a method score_histories(histories)"
            )
        alone, has_likeness = self._alone(items), _offers(recommender.model, "likeness")
        if recommender.fallback_scores is not None and not has_likeness:
            return _lines(items, recommender.lists(alone, self.length, self.is_allowed))
        order = recommender.order_among(self.is_allowed)
        length = min(self.length, len(order.items))
        if has_likeness:
            likeness = recommender.model.likeness(alone, self.is_allowed)
            return _lines(items, top_items(likeness, alone.excluded, order, length))
        lists = Lists.empty(len(items), length)
        for part, effects in self._effects(items):
            lists.items[part], lists.scores[part] = top_items(effects, alone.excluded[part], order, length)
        return _lines(items, lists)

    def in_blocks(
        self, work: Callable[[np.ndarray], Result], count: int, jobs: int | None
    ) -> Iterator[Result]:
        """`work` on consecutive blocks of `count` positions. They are the same for any `jobs`."""
        length = min(self.length, self.recommender.train.n_items)
        # For reasons, a block scores each item that its users have, so few large blocks repeat least.
        share = count if self.why else max(512, count // 16)
        size = max(1, min(_MOST_AT_ONCE, _LINES_AT_ONCE // length, share))
        blocks = (np.arange(start, min(start + size, count)) for start in range(0, count or 1, size))
        model, jobs = self.recommender.model, cores_for(jobs)
        with naming_failures(self.recommender.configuration.name), ExitStack() as stack:
            if count <= 1:
                yield from map(work, blocks)
                return
            if count > size and not isinstance(model, Popularity):
                load_kernels()  # now, so that all the blocks take one path
                stack.enter_context(threadpool_limits(1))
            is_safe = is_built_in(model)  # a user's class may not bear threads
            yield from in_threads(work, blocks, jobs if is_safe else 1)

    def _alone(self, items: np.ndarray, value: float | None = None) -> Histories:
        """A visitor for each item, who has just had it, and cannot be offered it."""
        train, users = self.recommender.train, np.arange(len(items), dtype=np.int32)
        rows = Events(
            users,
            items.astype(np.int32),
            np.full(len(items), value or 1, np.float32),
            len(items),
            train.n_items,
            train.rows.feedback,
            train.rows.item_ids[:0],
            train.rows.item_ids,
            times=np.full(len(items), train.clock.now) if train.clock else None,
            is_target=None if train.rows.is_target is None else np.zeros(len(items), bool),
        )
        matrix = rows.matrix()
        return GivenHistories(matrix, matrix, rows, np.full_like(users, NEW), users < 0, train.clock)

    def _effects(self, items: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray | csr_matrix]]:
        """Yields positions in `items`, and what having each of those adds to the score of every item."""
        recommender = self.recommender
        if recommender.fallback_scores is None:
            ends = (
                recommender.score_blocks(self._alone(items, it)) for it in (HIGHEST_RATING, LOWEST_RATING)
            )
            for (part, liked), (_, disliked) in zip(*ends, strict=True):
                yield part, (liked - disliked).round(5)  # so that equal effects tie
        elif hasattr(recommender.model, "sparse_scores"):
            for part in np.array_split(np.arange(len(items)), 1 + len(items) // 512):
                yield part, recommender.model.sparse_scores(self._alone(items[part]))
        else:
            yield from recommender.score_blocks(self._alone(items))

    def _reasons(self, histories: Histories, lists: Lists) -> tuple[np.ndarray, np.ndarray]:
        recommender, model, items = self.recommender, self.recommender.model, lists.items
        configuration = recommender.configuration
        source = configuration if hasattr(model, "item_scores") else configuration.fallback
        is_trend = source.use != "MostPopular" if source else recommender.train.is_temporal
        is_trend = (
            is_trend and recommender.train.clock is not None and recommender.fallback_scores is not None
        )
        general = _TRENDING if is_trend else _POPULAR
        causes, is_personal = np.full(items.shape, NO_ITEM), (histories.user_counts > 0)[:, np.newaxis]
        if isinstance(model, Popularity) or not items.size:
            return np.full(items.shape, general), causes
        if recommender.reads_histories and not isinstance(model, OwnItems):
            causes = self._causes(histories, items)
        if _offers(model, "reasons"):
            words = model.reasons(histories, items, self.is_allowed)
            reasons = np.select(
                [words == "history", words == "bought before"], [_HISTORY, _BOUGHT_BEFORE], general
            )
        else:
            # An item that scores 0 is listed by the order of ties, which is the fallback's.
            is_earned = (
                is_personal & (lists.scores != 0) & ((causes != NO_ITEM) | (not recommender.reads_histories))
            )
            is_own = _holds(histories.binary, items)
            reasons = np.where(is_own, _BOUGHT_BEFORE, np.where(is_earned, _HISTORY, general))
        if (is_hit := histories.rows.is_target) is not None:  # an item that was only viewed is its own cause
            is_viewed = (reasons == _BOUGHT_BEFORE) & ~_holds(histories.rows.take(is_hit).matrix(), items)
            reasons, causes = np.where(is_viewed, _HISTORY, reasons), np.where(is_viewed, items, causes)
        return reasons, np.where(reasons == _HISTORY, causes, NO_ITEM)

    def _causes(self, histories: Histories, items: np.ndarray) -> np.ndarray:
        """For each listed item, the user's item with the largest weight × effect on it, if above 0."""
        model = self.recommender.model
        if self.recommender.fallback_scores is None:
            weights = histories.with_entries(histories.matrix.data - (LOWEST_RATING + HIGHEST_RATING) / 2)
        elif _offers(model, "sources"):
            weights = model.sources(histories)
        else:
            weights = histories.recency(getattr(model, "half_life", None))
        by_item = weights.tocsc()
        owned = np.flatnonzero(np.diff(by_item.indptr))
        causes, best = np.full(items.size, NO_ITEM), np.zeros(items.size, np.float32)
        for part, effects in self._effects(owned):
            entries = by_item[:, owned[part]].tocoo()
            for some in np.array_split(
                np.arange(entries.nnz), 1 + entries.nnz * items.shape[1] // _CELLS_AT_ONCE
            ):
                users, rows = entries.row[some], entries.col[some]
                found = effects[rows[:, np.newaxis], items[users]]
                gains = (found if isinstance(found, np.ndarray) else found.toarray()) * entries.data[
                    some, np.newaxis
                ]
                cells = users[:, np.newaxis] * items.shape[1] + np.arange(items.shape[1])
                gains = gains.astype(np.float32)
                np.maximum.at(best, cells.ravel(), gains.ravel())
                winners = (gains == best[cells]) & (gains > 0)
                causes[cells[winners]] = owned[part][rows][np.nonzero(winners)[0]]
        return causes.reshape(items.shape)


def cores_for(jobs: int | None) -> int:
    if jobs is not None and (not isinstance(jobs, int | np.integer) or jobs < 1):
        raise InputError(f"jobs must be a whole number from 1, or None for all cores, not {jobs!r}")
    return jobs or usable_cpus()


def on_own_scale(recommender: Recommender, scores: np.ndarray) -> np.ndarray:
    """Ratings from 1 to 5 in the file's units. The scores of the ranking task have none."""
    if recommender.fallback_scores is not None:
        return scores
    train = recommender.train
    scale = train.shared("scale", lambda: train.all_rows.rating_scale)
    return np.interp(scores, (LOWEST_RATING, HIGHEST_RATING), scale).astype(np.float32)  # type: ignore[arg-type]


def allowed_items(
    recommender: Recommender, allowed: np.ndarray | None, denied: np.ndarray | None
) -> np.ndarray | None:
    """Which items may be listed, from the codes on an allow list and on a deny list."""
    if allowed is None and denied is None:
        return None
    is_allowed = np.full(recommender.train.n_items, allowed is None)
    for codes, value in ((allowed, True), (denied, False)):
        if codes is not None:
            is_allowed[codes[codes != NEW]] = value
    if not is_allowed[: recommender.train.all_rows.n_items].any():
        example = recommender.train.all_rows.item_ids[0].as_py()
        raise InputError(f"none of the model's items may be listed; allow some, by ids such as {example!r}")
    return is_allowed


@contextmanager
def naming_failures(name: str) -> Iterator[None]:
    """Word a fault of a model in one line. Users' code runs in a model too."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} failed: {RunResult.from_error(error).reason}") from error


def _offers(model: object, method: str) -> bool:
    """Whether a model of ours has the method. A user's class may mean anything by the same name."""
    return type(model).__module__.startswith("cf4cf_cli.") and hasattr(model, method)


def _holds(matrix: csr_matrix, items: np.ndarray) -> np.ndarray:
    """For listed items (users × length), whether the user's entry is above 0."""
    return matrix[np.arange(len(items))[:, np.newaxis], items].toarray() > 0


def _lines(owners: np.ndarray, lists: Lists, *reasons: np.ndarray) -> Lines:
    is_listed = lists.items != NO_ITEM
    rows, places = np.nonzero(is_listed)
    items, scores, *others = (it[is_listed] for it in (*lists, *reasons))
    return Lines(owners[rows], items, places + 1, scores, *others)
