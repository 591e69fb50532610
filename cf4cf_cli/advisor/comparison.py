"""Anyone's lists and any algorithms, scored on the same test rows."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from cf4cf_cli.advisor import caveats
from cf4cf_cli.advisor.backtest import Backtest
from cf4cf_cli.advisor.outside_lists import ListCheck, OutsideLists
from cf4cf_cli.advisor.request import TestRequest
from cf4cf_cli.advisor.scorecards import Answer, Scorecard, Segment, WindowScore, per_user_table
from cf4cf_cli.advisor.trials import Entrant, TrialRunner
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.estimates import Estimate
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.reading import ReadOptions
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.datasets.timeline import show_time
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.scheduler import JobRunner
from cf4cf_cli.serving.settings import Use
from cf4cf_cli.wording import listed

FEW_USERS = 100
_OUTSIDE = "Lists that were made after the cut would score too well, and that cannot be known here."


@dataclass(frozen=True)
class Entry:
    name: str
    config: dict[str, Any] | None  # of an algorithm
    lists: ListCheck | None  # of a file
    reason: str  # why it has no score
    score: Estimate | None = None  # on the first metric
    metrics: dict[str, Estimate] = field(default_factory=dict)
    # Its paired difference from the best entry, which is below 0 if it is worse; and that as a share.
    difference: Estimate | None = None
    gain: Estimate | None = None
    new_users: Segment | None = None
    returning_users: Segment | None = None
    windows: list[WindowScore] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison(Answer):
    verdict: str
    results: list[Entry]  # best first
    metric: str
    metrics: list[str]
    test_users: int
    split: str
    tested_on: str
    protocol: list[str]
    reading: list[str]
    notes: list[str]

    def __str__(self) -> str:
        from cf4cf_cli.advisor.text import comparison_text

        return comparison_text(self)


def read_options_for(uses: Sequence[Use], given: ReadOptions) -> ReadOptions:
    """The options that were given, and otherwise those of the first model or advice."""
    source = _first_with_settings(uses)
    return source.overridden({}, given).reading if source else given


def compare(
    events: Events,
    lists: Sequence[OutsideLists],
    uses: Sequence[Use],
    request: TestRequest,
    reading: list[str],
) -> Comparison:
    """`reading` says how the data was read. The first model or advice gives what `request` does not."""
    configurations = [it.settings.config for it in uses]
    if not lists and not configurations:
        raise InputError("there is nothing to compare; name a file of lists, or an algorithm with --use")
    task = request.asked_task or ("ranking" if lists else configurations[0].algorithm.task)
    names = request.metrics_for(task)
    for configuration in configurations:
        if configuration.algorithm.task != task:
            raise InputError(
                f"{configuration.name} is not for the {task} task, which {names[0]} measures; leave it out"
            )
    is_in_time = events.times is not None and request.split in ("auto", "temporal", "rolling", "given")
    if lists and is_in_time and events.in_test is None:
        _check_moment(lists[0], events, request)
    source = _first_with_settings(uses)
    horizon = request.horizon or (source.settings.horizon if source and is_in_time else None)
    request = _inherited(request, source, horizon) if source else request
    backtest = Backtest.plan(events, request, task)
    protocol = backtest.protocol.model_copy(update={"list_length": metrics.list_length(names)})
    outside = _score_lists(lists, events, protocol, names, request.seed) if lists else []
    algorithms = [Entrant(configuration) for configuration in configurations]
    if algorithms and horizon and not protocol.split.horizon:
        _run_for_horizon(algorithms, events, protocol, request, horizon)
    elif algorithms:
        _run(algorithms, events, protocol, request)
    entrants = dict(
        zip(
            _distinct([it.name for it in lists] + [it.name for it in algorithms]),
            [*(it for it, _ in outside), *algorithms],
            strict=True,
        )
    )
    checks = dict(zip(entrants, (check for _, check in outside), strict=False))
    results = _results(entrants, checks, names, backtest.description)
    users = entrants[results[0].name].scores(names[0]).n_users
    return Comparison(
        _verdict(results, names[0]),
        results,
        names[0],
        names,
        users,
        protocol.split.kind,
        backtest.description,
        backtest.protocol_lines(),
        reading,
        [*_notes(results, users, source), *caveats.about_the_split(events, backtest)],
        per_user=partial(per_user_table, entrants, names, events),
    )


def _check_moment(lists: OutsideLists, events: Events, request: TestRequest) -> None:
    """Only the user knows when lists were made, and any other cut would flatter them or make them stale."""
    assert events.times is not None
    if (request.windows or 1) > 1:
        raise InputError("a file of lists was made at one moment, so it has one window; leave out --windows")
    if not request.cut:
        first, last = show_time(int(events.times.min())), show_time(int(events.times.max()))
        raise InputError(
            f"{lists.source}: lists are tested on the rows that follow them, so say when they were made "
            f"with --cut DATE; the data runs from {first} to {last}"
        )


def _first_with_settings(uses: Sequence[Use]) -> Use | None:
    return next((it for it in uses if it.settings.model_fields_set - {"config"}), None)


def _inherited(request: TestRequest, source: Use, horizon: str | None) -> TestRequest:
    keys = {"positives", "exclude_seen", "seed"} - request.model_fields_set
    settings = {key: getattr(source.settings, key) for key in keys}
    # A cut alone tests all the later rows, so that adding a model does not change what the others score.
    is_open_ended = (request.cut or request.test_fraction) and (request.windows or 1) == 1
    return request.model_copy(update=settings | ({} if is_open_ended else {"horizon": horizon}))


def _run(
    algorithms: list[Entrant], events: Events, protocol: EvaluationProtocol, request: TestRequest
) -> None:
    with JobRunner(request.jobs) as runner:
        TrialRunner(runner, events, protocol, request.seed).run_everywhere(algorithms)


def _run_for_horizon(
    algorithms: list[Entrant],
    events: Events,
    protocol: EvaluationProtocol,
    request: TestRequest,
    horizon: str,
) -> None:
    """Fit for `horizon`, and test on all the rows from the cut on.

    In a temporal split a horizon would also end the test, so the same rows are tested as a given split.
    """
    assert events.times is not None
    window, _ = protocol.split.window(events.times, 0)
    given = protocol.model_copy(update={"split": Split(kind="given", horizon=horizon)})
    _run(algorithms, replace(events, in_test=window.holds(events.times)), given, request)
    for entrant in algorithms:
        entrant.runs[0] = replace(entrant.runs[0], window=window)


def _score_lists(
    lists: Sequence[OutsideLists], events: Events, protocol: EvaluationProtocol, names: list[str], seed: int
) -> list[tuple[Entrant, ListCheck]]:
    if protocol.split.is_random or protocol.split.kind == "leave-last-out":
        raise InputError(
            "outside lists can be tested only on rows that they did not see; give data with times and a "
            "--cut, or name the test rows with --test FILE"
        )
    if whole := next((name for name in names if metrics.parse(name)[1] is None), None):
        raise InputError(
            f"{whole} needs a score for every item, which lists lack; use a metric such as ndcg@10"
        )
    folds = [
        prepare_fold(events, protocol, number, seed) for number in reversed(range(protocol.split.n_folds))
    ]
    depth = max(metrics.parse(name)[1] or 0 for name in names)
    scored = [each.evaluate(folds, events, depth) for each in lists]
    return [
        (Entrant(Configuration.model_validate(each.name), runs=dict(enumerate(runs))), check)
        for each, (runs, check) in zip(lists, scored, strict=True)
    ]


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    return [name if seen.update([name]) or seen[name] == 1 else f"{name} ({seen[name]})" for name in names]


def _results(
    entrants: dict[str, Entrant], checks: dict[str, ListCheck], names: list[str], tested_on: str
) -> list[Entry]:
    cards = {name: Scorecard.of(entrant, names) for name, entrant in entrants.items()}
    sign = -1 if metrics.higher_is_better(names[0]) else 1
    order = sorted(entrants, key=lambda name: sign * card.score.value if (card := cards[name]) else math.inf)
    if cards[order[0]] is None:
        failures = [f"{name} failed: {it.failure}" for name, it in entrants.items() if it.failure]
        raise InputError(
            "; ".join(failures) or f"no user has anything to test in {tested_on}; test more rows"
        )
    results = []
    for name in order:
        entrant, card = entrants[name], cards[name]
        entry = Entry(
            name, None if name in checks else entrant.configuration.entry(), checks.get(name), entrant.failure
        )
        if card:
            entry = replace(entry, **{key: value for key, value in vars(card).items() if key != "test_users"})
        if card and name != order[0] and (pair := entrant.beside(entrants[order[0]], names[0])):
            entry = replace(entry, difference=pair[0].lead_over(pair[1]), gain=pair[0].gain_over(pair[1]))
        results.append(entry)
    return results


def _verdict(results: list[Entry], metric: str) -> str:
    best, *others = (it for it in results if it.score)
    assert best.score is not None
    if not others:
        return (
            f"{best.name} scores {best.score.value:.4f} on {metric}; add --use to set an algorithm beside it."
        )
    if equals := [it.name for it in others if it.score and it.score.value == best.score.value]:
        return f"{listed([best.name, *equals])} share the best score on {metric}."
    if tied := [it.name for it in others if it.difference and it.difference.high >= 0]:
        return f"{best.name} scores best on {metric}, but its lead over {listed(tied)} is within noise."
    second = others[0]
    lead = abs(best.score.value / second.score.value - 1) if second.score and second.score.value else None
    by = f" by {lead:.1%}" if lead else ""
    return f"{best.name} is best on {metric}: it beats {second.name}{by}, which is beyond noise."


def _notes(results: list[Entry], users: int, source: Use | None) -> Iterator[str]:
    if source:
        yield f"The options that you did not give are those of {source.path or source.settings.config.name}."
    for entry in results:
        if entry.reason:
            yield f"{entry.name} failed: {entry.reason}."
        if entry.lists and (findings := entry.lists.findings()):
            yield f"{entry.name}: {'; '.join(findings)}."
    if any(entry.lists for entry in results):
        yield _OUTSIDE
    if users < FEW_USERS:
        yield "So few users have something to test that the scores are rough."
