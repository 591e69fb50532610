"""Plain words on how far the advice can be trusted."""

from collections.abc import Iterator

from cf4cf_cli.advisor.advice import Advice
from cf4cf_cli.advisor.protocols import Protocols
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING, Events

ENOUGH_TEST_USERS = 100
WIDE_MARGIN = 0.4  # of the score
NOTABLE_LEAD = 0.0005  # the least that shows as 0.1%
NOTABLE_REPEATS = 0.1  # of the rows


def about_the_evidence(advice: Advice, final: RunResult | None) -> Iterator[str]:
    is_tiny = final is not None and final.cause == "too little data"
    if (
        is_tiny
        or (advice.score and advice.test_users < ENOUGH_TEST_USERS)
        or advice.data["users"] < ENOUGH_TEST_USERS
    ):
        yield (
            "The data is too small to tell the algorithms apart, so take the pick as a guess. A sound test "
            f"needs {ENOUGH_TEST_USERS} users with test rows, so some hundreds with several items each."
        )
    elif advice.score and advice.score.high > (1 + WIDE_MARGIN) * advice.score.value:
        yield "Test items are found so rarely that the scores are rough, and so is the choice between them."
    if advice.stopped == "no trials":
        yield "Nothing was run, so all of this is predicted from the metafeatures."
    elif advice.stopped == "interrupted" and not advice.trials:
        yield "Interrupted before any trial finished, so the pick is only predicted."
    elif advice.stopped == "interrupted":
        yield "Interrupted: this is the best so far."
    elif advice.stopped == "budget" and not advice.trials:
        yield (
            "No trial finished within the budget, so the pick is only predicted. Give a larger one, and "
            "after installing give 45s or more once: an algorithm is compiled on its first full run."
        )
    elif advice.stopped == "budget":
        yield "The budget ended the trials early; a larger one may find a better pick."
    elif advice.selector == "race" and advice.ranking[0].basis != "measured" and not is_tiny:
        yield "No trial gave a score, so the pick is only predicted."
    if hopeful := next((it for it in advice.ranking if (it.behind or 0) <= -NOTABLE_LEAD), None):
        yield f"{hopeful.algorithm} is predicted to do better, but was not tried, so it is not the pick."
    if final and final.reason and not is_tiny:
        yield f"The pick has no final score: {final.reason}."
    if final and final.note:
        yield f"{advice.algorithm}: {final.note}."
    if advice.sampled_users < 1:
        yield f"To keep the budget, trials and score use {100 * advice.sampled_users:.2g}% of the users."
    if final and 2 * final.cold_users > final.test_users:
        yield f"{final.cold_users / final.test_users:.0%} of the test users are new, which no pick can help."
    baseline = advice.baseline
    if baseline and baseline.gain and baseline.gain.low <= 0 and baseline.algorithm != advice.config["use"]:
        verdict = "loses to" if baseline.gain.high < 0 else "does not clearly beat"
        yield f"On the test rows the pick {verdict} {baseline.in_words}, which is far simpler."


def about_the_data(ratings: Events, task: Task, is_unusual: bool) -> Iterator[str]:
    if is_unusual:
        yield "This data is unlike any known dataset, so trust what was measured over what was predicted."
    if task == "rating" and ratings.values.min() == ratings.values.max():
        yield "All the ratings are equal, so there is nothing to predict; use the ranking task."
    elif (
        task == "rating" and ratings.rating_scale and ratings.rating_scale != (LOWEST_RATING, HIGHEST_RATING)
    ):
        low, high = ratings.rating_scale
        yield f"Errors are on a scale of 1 to 5, to which your {low:g} to {high:g} was mapped."


def about_repeats(ratings: Events, request: Request, protocols: Protocols) -> Iterator[str]:
    repeats = 1 - ratings.shape.ratings / len(ratings)
    if request.exclude_seen and repeats > NOTABLE_REPEATS:
        yield f"{repeats:.0%} of the rows are repeats. Only new items count here, unless you --include-seen."
    if not request.exclude_seen and protocols.final.task == "ranking":
        if not repeats:
            yield "No test row repeats a training pair here, so allowing seen items can only lower the score."
        elif protocols.trial.split.is_random:
            yield "A random split keeps a pair on one side, so the choice took no account of buying again."
