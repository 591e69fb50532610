"""How a user's data is split: some rows are set aside for the final score, and trials use the others."""

from dataclasses import dataclass

import numpy as np

from cf4cf_cli.advisor.request import Request
from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.folds import check_task
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.errors import InputError

GIVEN = Split(kind="given")
LEAST_RETURNING_USERS = 100
# Ranking costs users × items, so beyond this many scores it takes a sample of the test users.
MOST_SCORES = 2 * 10**9
LEAST_SAMPLED_USERS = 2000


@dataclass(frozen=True)
class Protocols:
    set_aside: Split  # marks the test rows
    description: str  # of those rows
    trial: EvaluationProtocol  # splits the other rows
    final: EvaluationProtocol  # trains on the other rows, and tests on the marked ones


def choose_protocols(ratings: Events, request: Request, task: Task) -> Protocols:
    final, description = _final_split(ratings, request)
    if final.kind == "temporal":
        trial = _trials_before_a_cut(ratings, final, request.folds)
    else:
        trial = final if final.kind == "leave-last-out" else Split(folds=request.folds)
    protocol = EvaluationProtocol(
        task=task,
        split=GIVEN,
        positives=request.positives,
        exclude_seen=request.exclude_seen,
        max_test_users=request.max_test_users or max(MOST_SCORES // ratings.n_items, LEAST_SAMPLED_USERS),
    )
    check_task(ratings, protocol)
    return Protocols(final, description, protocol.model_copy(update={"split": trial}), protocol)


def _trials_before_a_cut(ratings: Events, cut: Split, folds: int) -> Split:
    """An earlier cut or, where the times are too coarse for a second one, random folds."""
    before, after = cut.divide(ratings, 0, 0)[:2]
    if not len(after):
        raise InputError(
            "a cut in time leaves nothing to test, as the latest rows share one time; "
            "use --split random, or a larger --test-fraction"
        )
    earlier = Split(kind="temporal", test_fraction=0.2)
    return earlier if len(earlier.divide(before, 0, 0)[1]) else Split(folds=folds)


def _final_split(ratings: Events, request: Request) -> tuple[Split, str]:
    share = f"{100 * request.test_fraction:g}%"
    at_random = Split(kind="holdout", test_fraction=request.test_fraction), f"a random {share} of the pairs"
    in_time = Split(kind="temporal", test_fraction=request.test_fraction), f"the latest {share} of the rows"
    if request.split == "given" or ratings.in_test is not None:
        if ratings.in_test is None or request.split not in ("auto", "given"):
            raise InputError(
                "a test file and a given split go together; give --test FILE and no other --split"
            )
        return GIVEN, "the test file"
    if request.split in ("random", "kfold", "holdout"):
        return at_random
    if ratings.times is None:
        if request.split != "auto":
            raise InputError(f"a {request.split} split needs times; name their column, or use --split random")
        return at_random[0], f"{at_random[1]}, as there are no times"
    if request.split == "leave-last-out":
        return Split(kind="leave-last-out"), "each user's last row"
    if (
        request.split == "auto"
        and (returning := _returning_users(ratings, in_time[0])) < LEAST_RETURNING_USERS
    ):
        return at_random[0], f"{at_random[1]}, as a cut in time leaves only {returning} returning users"
    return in_time


def _returning_users(ratings: Events, split: Split) -> int:
    before, after = (
        np.bincount(side.users, minlength=ratings.n_users) for side in split.divide(ratings, 0, 0)[:2]
    )
    return int(np.count_nonzero((before > 0) & (after > 0)))
