"""A fold: what algorithms train on, and what judges them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.baselevel.protocol import EvaluationProtocol, Positives
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING, Events, rescale
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.errors import InputError
from cf4cf_cli.hashing import derive_seed

VALIDATION_FRACTION = 0.2
TOO_LITTLE_DATA = "too little data"


@dataclass(frozen=True, eq=False)
class Fold:
    protocol: EvaluationProtocol
    seed: int  # from the data, the fold's number and the study's seed
    train_rows: Events
    train: TrainingSet
    hidden: csr_matrix  # users × items: what is never recommended
    test: Events  # the rows that judge, one for each pair
    problem: str = ""  # why the fold cannot be judged

    @cached_property
    def test_users(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.test.users)).astype(np.int32)

    @cached_property
    def test_starts(self) -> np.ndarray:
        """Each test user's span in `test`."""
        return np.append(np.searchsorted(self.test.users, self.test_users), len(self.test)).astype(np.int32)

    @property
    def cold_users(self) -> int:
        return int(np.count_nonzero(self.train.user_counts[self.test_users] == 0))

    @cached_property
    def validation(self) -> "Fold":
        """A fold inside the training rows, for tuning."""
        return validation_fold(self.train_rows, self.protocol, self.seed)


def validation_fold(rows: Events, protocol: EvaluationProtocol, seed: int) -> Fold:
    """A fold of `rows` to tune on. It is split in time if the protocol is."""
    split = protocol.split
    if split.is_random or split.kind == "given":
        split = Split(kind="holdout", test_fraction=VALIDATION_FRACTION)
    return prepare_fold(rows, protocol.model_copy(update={"split": split, "sample": None}), 0, seed)


def prepare_fold(ratings: Events, protocol: EvaluationProtocol, number: int, seed: int) -> Fold:
    """Sample and split a dataset. A fold that cannot be judged says why in `problem`."""
    seed = derive_seed(protocol.content(ratings.fingerprint), seed)
    if protocol.sample:
        ratings = protocol.sample.draw(ratings, derive_seed(seed, "sample"))
    problem = unsuitable(ratings, protocol)
    try:
        train_rows, test_rows = protocol.split.divide(ratings, number, seed)
    except InputError as error:
        train_rows = test_rows = ratings.take(np.zeros(len(ratings), bool))
        problem = problem or str(error)
    return judged_fold(train_rows, test_rows, protocol, derive_seed(seed, number), problem)


def unsuitable(ratings: Events, protocol: EvaluationProtocol) -> str:
    """Why this protocol's task cannot run on this data at all, if it cannot."""
    if protocol.task == "rating" and ratings.feedback != "explicit":
        return f"the rating task needs explicit ratings, not {ratings.feedback}; use the ranking task"
    if protocol.task == "ranking" and not _is_positive(ratings.merged(), protocol.positives).any():
        return (
            f"no row is a positive with 'positives' set to {protocol.positives}; lower it, or set it to all"
        )
    return ""


def judged_fold(
    train_rows: Events, test_rows: Events, protocol: EvaluationProtocol, seed: int, problem: str = ""
) -> Fold:
    """A fold from rows that are already divided."""
    train, hidden = training_set(train_rows, protocol)
    test = test_rows.merged()
    if protocol.task == "ranking":
        test = _rankable(_positives(test, protocol.positives), hidden)
        test = _sample_users(test, protocol.max_test_users, derive_seed(seed, "test users"))
    test_users = np.count_nonzero(np.bincount(test.users))
    if not problem and not train.matrix.nnz:
        problem = f"{TOO_LITTLE_DATA}: nothing to train on; add rows, or count more with 'positives'"
    if not problem and test_users < protocol.min_test_users:
        problem = (
            f"{TOO_LITTLE_DATA}: {test_users} users have something to test, and at least "
            f"{protocol.min_test_users} are needed ('min_test_users')"
        )
    return Fold(protocol, seed, train_rows, train, hidden, test, problem)


def training_set(rows: Events, protocol: EvaluationProtocol) -> tuple[TrainingSet, csr_matrix]:
    """What algorithms see of `rows`, and the pairs that are never recommended."""
    rows = rows.merged()
    nothing = csr_matrix((rows.n_users, rows.n_items), dtype=np.float32)
    if protocol.task == "rating":
        return TrainingSet(rows.matrix()), nothing
    positives = _positives(rows, protocol.positives)
    matrix = positives.matrix()
    matrix.data[:] = 1 if rows.feedback == "explicit" else np.log2(1 + np.maximum(matrix.data, 0))
    if protocol.exclude_seen:
        return TrainingSet(matrix), matrix if len(positives) == len(rows) else rows.matrix()
    if rows.feedback == "explicit":  # a disliked item is still never recommended back
        return TrainingSet(matrix), rows.take(~_is_positive(rows, protocol.positives)).matrix()
    return TrainingSet(matrix), nothing


def _positives(rows: Events, positives: Positives) -> Events:
    is_positive = _is_positive(rows, positives)
    return rows if is_positive.all() else rows.take(is_positive)


def _is_positive(rows: Events, positives: Positives) -> np.ndarray:
    if positives == "all":
        return np.ones(len(rows), bool)
    if positives == "liked":
        return rows.values > ((LOWEST_RATING + HIGHEST_RATING) / 2 if rows.feedback == "explicit" else 0)
    least = np.array([positives])
    return rows.values >= (rescale(least, rows.scale) if rows.scale else least.astype(np.float32))


def _rankable(test: Events, hidden: csr_matrix) -> Events:
    """The test rows that are candidates, of the users who have some other candidate too."""
    if len(test):
        test = test.take(np.asarray(hidden.astype(bool)[test.users, test.items]).ravel() == 0)
    candidates = test.n_items - np.diff(hidden.indptr)
    return test.take((np.bincount(test.users, minlength=test.n_users) < candidates)[test.users])


def _sample_users(test: Events, most: int | None, seed: int) -> Events:
    users = np.flatnonzero(np.bincount(test.users))
    if most is None or len(users) <= most:
        return test
    return test.take(np.isin(test.users, np.random.default_rng(seed).choice(users, most, replace=False)))
