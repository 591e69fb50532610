"""From the two sides of a split to a fold: what algorithms train on, and what evaluates them.

Merging, the scale, the positives and the candidates are all decided here, from the training rows alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.training import NEW, Clock, TestSet, TrainingSet
from cf4cf_cli.baselevel.outcomes import Cause
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING, Events, Scale, recoding
from cf4cf_cli.datasets.splits import Division, Split
from cf4cf_cli.datasets.timeline import Timeline, Window
from cf4cf_cli.errors import InputError
from cf4cf_cli.hashing import derive_seed

VALIDATION_FOLDS = 5
MOST_VALIDATION_WINDOWS = 20
LEAST_VALIDATION_USERS, MOST_VALIDATION_USERS = 5, 10_000


class Problem(NamedTuple):
    """Why a fold cannot be evaluated."""

    cause: Cause
    reason: str


@dataclass(frozen=True, eq=False)
class Fold:
    protocol: EvaluationProtocol
    seed: int
    train: TrainingSet
    test: TestSet
    test_rows: Events  # the same pairs in the same order, with the dataset's codes and ids
    new_items: int  # those that have test rows but no training rows, so that no model can list them
    window: Window | None
    problem: Problem | None

    @property
    def test_users(self) -> np.ndarray:
        """By the dataset's codes."""
        return self.test_rows.users[self.test.starts[:-1]]

    @property
    def is_new(self) -> np.ndarray:
        """Which test users have nothing to train on."""
        return np.append(self.train.user_counts, 0)[self.test.users] == 0


class Interactions(NamedTuple):
    """Rows as algorithms see them; the fields are those of `Histories`."""

    matrix: csr_matrix
    excluded: csr_matrix
    rows: Events


def prepare_fold(events: Events, protocol: EvaluationProtocol, number: int, seed: int) -> Fold:
    """Sample and split a dataset. A fold that cannot be evaluated says why in `problem`."""
    try:
        check_task(events, protocol)
        division = divide(events, protocol, number, seed)
    except InputError as error:
        nothing = events.take(np.zeros(len(events), bool))
        fold = fold_of(Division(nothing, nothing), protocol, seed)
        return replace(fold, problem=Problem("unsuitable", str(error)))
    if protocol.split.is_random:
        seed = derive_seed(_split_seed(events, protocol, seed), number)
    return fold_of(division, protocol, seed)


def divide(events: Events, protocol: EvaluationProtocol, number: int, seed: int) -> Division:
    """The two sides of a fold, of the protocol's sample if it has one."""
    split, seed = protocol.split, _split_seed(events, protocol, seed)
    if protocol.sample is None:
        return split.divide(events, number, seed)
    if split.kind in ("temporal", "rolling") and split.n_folds == 1:
        # Landmarkers must not see the one window that judges what they predict.
        events, split = split.divide(events, 0, seed).train, split.model_copy(update={"cut": None})
    return split.divide(protocol.sample.draw(events, derive_seed(seed, "sample")), number, seed)


def check_task(events: Events, protocol: EvaluationProtocol) -> None:
    if protocol.task == "rating" and events.feedback != "explicit":
        raise InputError(
            f"the rating task needs explicit ratings, not {events.feedback}; use the ranking task"
        )


def fold_of(division: Division, protocol: EvaluationProtocol, seed: int) -> Fold:
    train = training_set(division.train, protocol, seed, division.horizon)
    users, items = map(recoding, division.train.present(), (division.train.n_users, division.train.n_items))
    rows, scale = division.test, train.all_rows.rating_scale
    new_items = int(np.count_nonzero(items[rows.present()[1]] == NEW))
    rows = (rows if rows.is_target is None else rows.take(rows.is_target)).merged()
    if protocol.task == "ranking":
        rows = rows.take(_is_positive(rows, protocol, scale))
        rows = rows.take(~is_excluded(users[rows.users], items[rows.items], train.excluded))
        rows = _sample_users(rows, protocol.max_test_users, derive_seed(seed, "test users"))
    starts = np.flatnonzero(np.diff(rows.users, prepend=-1, append=rows.n_users)).astype(np.int32)
    test = TestSet(users[rows.users[starts[:-1]]], starts, items[rows.items], rows.rescaled(scale).values)
    problem = training_problem(train, protocol)
    if not problem and len(test.users) < protocol.min_test_users:
        problem = Problem(
            "too little data",
            f"too little data: {len(test.users)} users have something to test, and at least "
            f"{protocol.min_test_users} are needed ('min_test_users')",
        )
    return Fold(protocol, seed, train, test, rows, new_items, division.window, problem)


def training_set(
    rows: Events, protocol: EvaluationProtocol, seed: int, horizon: int | None = None
) -> TrainingSet:
    """What algorithms see of `rows`. Only the users and items that have one of them exist."""
    rows = replace(rows, in_test=None).compacted()
    clock = Clock.of(rows, horizon)
    is_temporal = clock is not None and protocol.split.is_in_time
    horizon = clock.horizon if clock and is_temporal else None
    seen = (
        rows
        if protocol.task == "ranking"
        else replace(rows, n_users=rows.n_users + 1, n_items=rows.n_items + 1)
    )
    return TrainingSet(
        *interactions(replace(seen, file_rows=None), protocol, rows.rating_scale),
        rows,
        clock,
        is_temporal,
        partial(validation_folds, rows, protocol, seed, horizon),
    )


def training_problem(train: TrainingSet, protocol: EvaluationProtocol) -> Problem | None:
    if train.matrix.nnz:
        return None
    if not len(train.all_rows):
        return Problem("too little data", "too little data: there is nothing to train on; add rows")
    return Problem("unsuitable", no_positives(protocol))


def has_positives(rows: Events, protocol: EvaluationProtocol) -> bool:
    if protocol.task == "rating":
        return len(rows) > 0
    return bool(_is_positive(rows.merged(), protocol, rows.rating_scale).any())


def no_positives(protocol: EvaluationProtocol) -> str:
    return f"no row is a positive with 'positives' set to {protocol.positives}; lower it, or set it to all"


def interactions(rows: Events, protocol: EvaluationProtocol, scale: Scale | None) -> Interactions:
    """For the training rows, and for any history that is scored later. `scale` is the training rows'."""
    pairs = rows.merged()
    if protocol.task == "rating":
        pairs = pairs.rescaled(scale)
        matrix = pairs.matrix()
        return Interactions(matrix, matrix if protocol.exclude_seen else csr_matrix(matrix.shape), pairs)
    is_positive = _is_positive(pairs, protocol, scale)
    positives = _where(pairs, is_positive)
    matrix = positives.matrix()
    is_explicit = rows.feedback == "explicit"
    matrix.data[:] = 1 if is_explicit else np.log2(1 + np.maximum(matrix.data, 0))
    # A disliked item is never recommended back. With a target, a user has an item only once they have hit it.
    is_ruled_out = ~is_positive & is_explicit
    if protocol.exclude_seen:
        is_ruled_out |= True if pairs.is_target is None else pairs.is_target
    excluded = matrix if np.array_equal(is_ruled_out, is_positive) else _where(pairs, is_ruled_out).matrix()
    if is_explicit or pairs is rows:
        return Interactions(matrix, excluded, positives)
    return Interactions(
        matrix, excluded, rows if positives is pairs else rows.take(is_positive[rows.pair_numbers])
    )


def validation_folds(
    rows: Events, protocol: EvaluationProtocol, seed: int, horizon: int | None
) -> Iterator[Fold]:
    """Folds inside training rows: their latest windows, newest first, if there is a `horizon`.

    Those that cannot be evaluated are left out.
    """
    divisions: Iterator[Division]
    if horizon and rows.times is not None:
        windows = islice(Timeline(rows.times, horizon).latest_windows(), MOST_VALIDATION_WINDOWS)
        divisions = (Division.at(rows, window, horizon) for window in windows)
    else:
        split = protocol.split if protocol.split.kind == "leave-last-out" else Split(folds=VALIDATION_FOLDS)
        divisions = (
            split.divide(rows, number, derive_seed(seed, "validation")) for number in range(split.n_folds)
        )
    # How a fold is evaluated must not change what is fitted on it.
    limits = {
        "max_test_users": MOST_VALIDATION_USERS,
        "min_test_users": LEAST_VALIDATION_USERS,
        "list_length": 0,
    }
    protocol = protocol.model_copy(update=limits)
    return (fold for division in divisions if not (fold := fold_of(division, protocol, seed)).problem)


def _split_seed(events: Events, protocol: EvaluationProtocol, seed: int) -> int:
    # In any other split the seed must not depend on the data, or the test rows would reach the model.
    return derive_seed(events.fingerprint.pairs, seed) if protocol.split.is_random else seed


def _where(rows: Events, is_kept: np.ndarray) -> Events:
    return rows if is_kept.all() else rows.take(is_kept)


def _is_positive(pairs: Events, protocol: EvaluationProtocol, scale: Scale | None) -> np.ndarray:
    if protocol.positives == "all":
        return np.ones(len(pairs), bool)
    if protocol.positives != "liked":
        return pairs.values >= np.float32(protocol.positives)
    if pairs.feedback == "explicit":
        return pairs.rescaled(scale).values > (LOWEST_RATING + HIGHEST_RATING) / 2
    return pairs.values > 0


def is_excluded(users: np.ndarray, items: np.ndarray, excluded: csr_matrix) -> np.ndarray:
    """For each pair of training codes."""
    found = (users != NEW) & (items != NEW)
    if found.any():
        entries = csr_matrix((np.ones(excluded.nnz, bool), excluded.indices, excluded.indptr), excluded.shape)
        found[found] = np.asarray(entries[users[found], items[found]]).ravel()
    return found


def _sample_users(rows: Events, most: int | None, seed: int) -> Events:
    users = rows.present()[0]
    if most is None or len(users) <= most:
        return rows
    return rows.take(np.isin(rows.users, np.random.default_rng(seed).choice(users, most, replace=False)))
