"""How a user's data is split: some rows are set aside for the test, and trials use only the others."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from cf4cf_cli.advisor.request import TestRequest
from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.folds import check_task, divide, has_positives, no_positives
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Division, Split
from cf4cf_cli.datasets.timeline import Timeline, Window, parse_period, show_period, show_time, show_window
from cf4cf_cli.errors import InputError
from cf4cf_cli.wording import counted

TEST_FRACTION = 0.1
ENOUGH_RETURNING_USERS = 100  # for the test
MOST_TEST_WINDOWS, MOST_TEST_SHARE = 4, 0.35  # unless the user asks for more
ENOUGH_TRIAL_USERS = 4000  # over all the windows of the trials
LEAST_TRIAL_WINDOWS, MOST_TRIAL_WINDOWS = 2, 6
LEAST_TRAINING_SHARE = 0.25  # a window with less before it says little of the whole log


@dataclass(frozen=True, eq=False)
class Backtest:
    protocol: EvaluationProtocol  # its folds are the test
    training: Events  # the rows before its first fold, with no trace of any other
    description: str  # of the test rows
    horizon: int | None  # None unless the lists are for a later time

    @classmethod
    def plan(cls, events: Events, request: TestRequest, task: Task) -> "Backtest":
        split, excuse = _test_split(events, request)
        protocol = EvaluationProtocol(
            task=task,
            split=split,
            positives=request.positives,
            exclude_seen=request.exclude_seen,
            max_test_users=request.max_test_users,
            min_test_users=1,
        )
        check_task(events, protocol)
        first = divide(events, protocol, 0, request.seed)
        training = first.train.compacted()
        if not has_positives(training, protocol):
            raise InputError(
                no_positives(protocol) if len(training) else "nothing is left to train on; test fewer rows"
            )
        description = _windows_in_words(events, split, first) if first.window else split.describe() + excuse
        horizon = None
        if training.times is not None and split.is_in_time:
            horizon = first.horizon or Timeline(training.times).horizon
        return cls(protocol, training, description, horizon)

    def protocol_lines(self) -> list[str]:
        return self.protocol.describe(
            self.training.feedback, self.training.is_target is not None, self.description
        )

    def trial_split(self, folds: int) -> Split:
        """Earlier windows of the test's length, where the times allow any. Few users call for more."""
        if self.protocol.split.kind == "leave-last-out":
            return self.protocol.split
        if self.horizon is None or (times := self.training.times) is None:
            return Split(folds=folds)
        count = users = 0
        for window in islice(Timeline(times, self.horizon).latest_windows(), MOST_TRIAL_WINDOWS):
            is_enough = count >= LEAST_TRIAL_WINDOWS and users >= ENOUGH_TRIAL_USERS
            if is_enough or (count and np.mean(times < window.start) < LEAST_TRAINING_SHARE):
                break
            count, users = count + 1, users + _count(_is_tested(self.training, window))
        if count:
            return Split(kind="rolling", windows=count, horizon=show_period(self.horizon))
        # The training rows are shorter than one window, so the trials take what cut in time there is.
        if (cut := Timeline(times).after_share(0.8)) > times.max():
            return Split(folds=folds)
        return Split(kind="temporal", cut=show_time(cut), horizon=show_period(self.horizon))


def _test_split(events: Events, request: TestRequest) -> tuple[Split, str]:
    """The split, and a clause on why it is random, if not by choice."""
    in_time = [f"--{name}" for name in ("cut", "windows", "horizon") if getattr(request, name)]
    if events.times is None and (in_time or request.split in ("temporal", "rolling", "leave-last-out")):
        asked = in_time[0] if in_time else f"a {request.split} split"
        raise InputError(f"{asked} needs times; name their column with --time-column, or leave it out")
    if request.split == "given" or events.in_test is not None:
        if events.in_test is None or request.split not in ("auto", "given"):
            raise InputError(
                "a test file and a given split go together; give --test FILE and no other --split"
            )
        if request.cut or request.windows or request.test_fraction:
            raise InputError("--test names the test rows; leave out --cut, --windows and --test-fraction")
        return Split(kind="given", horizon=request.horizon), ""
    if in_time and request.split not in ("auto", "temporal", "rolling"):
        raise InputError(f"{in_time[0]} is for a split in time; leave it out, or leave out --split")
    if request.split == "leave-last-out":
        return Split(kind="leave-last-out"), ""
    at_random = Split(kind="holdout", test_fraction=request.test_fraction or TEST_FRACTION)
    if request.split in ("random", "kfold", "holdout"):
        return at_random, ""
    if events.times is None:
        return at_random, ", as there are no times"
    if not np.ptp(events.times) and not in_time and request.split == "auto":
        return at_random, ", as all the rows share one time"
    return _split_in_time(events, request), ""


def _split_in_time(events: Events, request: TestRequest) -> Split:
    assert events.times is not None
    horizon = parse_period(request.horizon) if request.horizon else None
    cut, count = request.cut, request.windows
    if not cut:
        timeline = Timeline(events.times, horizon)
        latest = list(islice(timeline.latest_windows(), count or MOST_TEST_WINDOWS))
        if latest and not request.test_fraction:
            count = count or _enough_windows(events, latest)
            return Split(
                kind="rolling" if count > 1 else "temporal",
                horizon=show_period(timeline.horizon),
                **_several(count),
            )
        if horizon and not request.test_fraction:
            raise InputError(
                f"the log is no longer than one horizon of {request.horizon}; give a shorter --horizon"
            )
        start = timeline.after_share(1 - (request.test_fraction or TEST_FRACTION))
        if start > (last := int(events.times.max())):  # the latest rows share one time, so they are the test
            start = last
        if start <= events.times.min():
            raise InputError(
                "a cut in time leaves nothing to test, as the rows share one time; use --split random"
            )
        cut = show_time(start)
    return Split(
        kind="rolling" if (count or 1) > 1 else "temporal",
        cut=cut,
        horizon=request.horizon,
        **_several(count or 1),
    )


def _is_tested(events: Events, window: Window) -> np.ndarray:
    """For each user, whether they have a row in the window that could be a hit."""
    assert events.times is not None
    could_hit = window.holds(events.times) & (True if events.is_target is None else events.is_target)
    return np.bincount(events.users[could_hit], minlength=events.n_users) > 0


def _count(marks: np.ndarray) -> int:
    return int(np.count_nonzero(marks))


def _several(count: int) -> dict[str, int]:
    return {"windows": count} if count > 1 else {}


def _enough_windows(events: Events, latest: list[Window]) -> int:
    """One, or more where few users return."""
    assert events.times is not None
    first_times = np.minimum.reduceat(events.times, np.flatnonzero(np.diff(events.users, prepend=-1)))
    codes, count, returning = events.present()[0], 0, 0
    for window in latest:
        if returning >= ENOUGH_RETURNING_USERS or (
            count and np.mean(events.times >= window.start) > MOST_TEST_SHARE
        ):
            break
        is_returning = _is_tested(events, window)[codes] & (first_times < window.start)
        count, returning = count + 1, returning + _count(is_returning)
    return count


def _windows_in_words(events: Events, split: Split, first: Division) -> str:
    assert events.times is not None and first.window is not None
    last = split.window(events.times, split.n_folds - 1)[0] if split.n_folds > 1 else first.window
    span = Window(first.window.start, last.end)
    if not span.holds(events.times).any():
        raise InputError(
            f"no row lies in the test window, from {show_time(span.start)}; the last is at "
            f"{show_time(int(events.times.max()))}, so choose an earlier --cut"
        )
    if last.start > (latest := int(events.times.max())):
        raise InputError(
            f"the log ends at {show_time(latest)}, before the last window starts; ask for fewer --windows"
        )
    words = f"the rows of {show_window(span)}"
    if split.n_folds > 1 and first.horizon:
        words += f", in {split.n_folds} windows of {show_period(first.horizon)}"
    if later := _count(events.times >= span.end):
        words += f" ({counted(later, 'later row')} not tested)"
    return words
