"""Plain words on why the pick won, and on how far the advice can be trusted."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cf4cf_cli.advisor.advice import Advice
from cf4cf_cli.advisor.backtest import ENOUGH_RETURNING_USERS, Backtest
from cf4cf_cli.advisor.trials import Entrant
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING, Events
from cf4cf_cli.datasets.timeline import parse_time, show_period
from cf4cf_cli.wording import as_sentence, counted, listed

if TYPE_CHECKING:  # `compare` needs no race, nor the libraries that it loads
    from cf4cf_cli.advisor.search import Search

ENOUGH_TEST_USERS = 100
WIDE_MARGIN = 0.4  # of the score
NOTABLY_LATE = 0.01  # of the training rows
NOTABLE_REPEATS = 0.1  # of the rows


def reasons(search: "Search", pick: Entrant, note: str, is_impersonal: bool) -> Iterator[str]:
    """`note` is what the pick's model says of itself."""
    if note:
        yield as_sentence(note)
    if search.selected is not None:
        return
    if is_impersonal:
        yield "No user has two items, so there is nothing to personalise from."
    elif pick is search.baseline and search.leader:
        yield "Nothing beat it beyond noise in the trials."
    elif pick.configuration.use == "Blend":
        single = next((it for it in search.order if it.folds and it.configuration.use != "Blend"), None)
        pair = single and pick.beside(single, search.metric)
        if single and pair and (gain := pair[0].gain_over(pair[1])):
            yield f"In the trials it scored {gain.value:+.1%} against {single.name}, the best single model."


def about_the_evidence(advice: Advice, tested: Entrant, search: "Search") -> Iterator[str]:
    is_empty = bool(tested.runs) and not tested.folds and not tested.failure
    returning = advice.returning_users
    if advice.windows and advice.test_users < ENOUGH_TEST_USERS <= advice.data["users"] / 2:
        yield (
            f"Only {counted(advice.test_users, 'user')} had something to test, so the scores are rough; "
            "test a longer time with --windows, or an earlier --cut."
        )
    elif (
        is_empty
        or (advice.score and advice.test_users < ENOUGH_TEST_USERS)
        or advice.data["users"] < ENOUGH_TEST_USERS
    ):
        yield (
            "The data is too small to tell the algorithms apart, so the scores are rough. A sound test "
            f"needs {ENOUGH_TEST_USERS} users with test rows, so some hundreds with several items each."
        )
    elif advice.score and advice.score.high > (1 + WIDE_MARGIN) * advice.score.value:
        yield "Test items are found so rarely that the scores are rough, and so is the choice between them."
    elif returning and advice.windows and 0 < returning.users < ENOUGH_RETURNING_USERS:
        yield f"The test has only {counted(returning.users, 'returning user')}, so their score is rough."
    is_predicted = advice.ranking[0].basis != "measured"
    if advice.stopped == "no trials":
        yield "Nothing was run, so all of this is predicted from the metafeatures."
    elif advice.stopped == "interrupted":
        yield (
            "Interrupted, so the pick is only predicted."
            if is_predicted
            else "Interrupted: this is the best so far."
        )
    elif advice.stopped == "budget" and is_predicted and search.selected is None:
        yield (
            "No trial finished within the budget, so the pick is only predicted. Give a larger one: "
            "starting takes a second or two, and the first run after installing also compiles."
        )
    elif advice.stopped == "budget":
        yield "The budget ended the trials early; a larger one may find a better pick."
    elif search.leader and (untried := search.race.untried_families()):
        yield f"{listed(untried)} would take too long on this data; a long --budget tries that too."
    if tested.failure:
        yield f"The pick has no final score: {tested.failure}."
    if advice.sampled_users < 1:
        yield f"To keep the budget, trials and score use {100 * advice.sampled_users:.2g}% of the users."
    baseline = advice.baseline
    if baseline and baseline.gain and baseline.gain.low <= 0 and baseline.config != advice.config:
        verdict = "loses to" if baseline.gain.high < 0 else "does not clearly beat"
        yield f"On the test rows the pick {verdict} {baseline.in_words}, which is far simpler."


def about_the_data(
    events: Events, backtest: Backtest, trial: EvaluationProtocol, is_unusual: bool
) -> Iterator[str]:
    if is_unusual:
        yield "This data is unlike any known dataset, so trust what was measured over what was predicted."
    if backtest.horizon and trial.split.is_random:
        yield "The training rows share one time, so the trials split them at random."
    split, times = backtest.protocol.split, events.times
    if split.cut and not split.horizon and split.n_folds == 1 and backtest.horizon and times is not None:
        waits = times[times >= parse_time(split.cut)] - parse_time(split.cut)
        if np.median(waits) > backtest.horizon:
            period = show_period(backtest.horizon)
            yield f"The pick is for lists that last {period}, far less than the test; set --horizon."
    if trial.task == "rating":
        low, high = backtest.training.rating_scale or (0, 0)
        if low == high:
            yield "All the ratings are equal, so there is nothing to predict; use the ranking task."
        elif (low, high) != (LOWEST_RATING, HIGHEST_RATING):
            yield f"Errors are on a scale of 1 to 5, to which your {low:g} to {high:g} was mapped."
    yield from about_the_split(events, backtest)


def about_the_split(events: Events, backtest: Backtest) -> Iterator[str]:
    protocol, times = backtest.protocol, events.times
    if times is not None and events.in_test is not None and events.in_test.any():
        later = np.mean(times[~events.in_test] > times[events.in_test].min())
        if later > NOTABLY_LATE:
            yield f"{later:.0%} of the training rows follow a test row, so this is no test of the future."
    if protocol.task == "rating":
        return
    repeats = 1 - events.shape.ratings / len(events)
    if protocol.exclude_seen and repeats > NOTABLE_REPEATS and events.is_target is None:
        yield f"{repeats:.0%} of the rows are repeats. Only new items count here, unless you --include-seen."
    elif not protocol.exclude_seen and not repeats:
        yield "No test row repeats a training pair here, so allowing seen items can only lower the score."
    elif not protocol.exclude_seen and protocol.split.is_random:
        yield "A random split keeps a pair on one side, so buying again is never a hit."
