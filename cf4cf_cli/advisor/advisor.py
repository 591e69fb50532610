"""From a user's data to advice: set test rows aside, choose on the others, then test the pick once."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from cf4cf_cli.advisor import caveats
from cf4cf_cli.advisor.advice import Advice, Baseline, Candidate
from cf4cf_cli.advisor.backtest import Backtest
from cf4cf_cli.advisor.candidates import TRIVIAL, Workshop, baselines
from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.advisor.scorecards import Scorecard, activity, per_user_table, windows_of
from cf4cf_cli.advisor.search import Pace, Search
from cf4cf_cli.advisor.trials import Entrant, TrialRunner
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Sample
from cf4cf_cli.datasets.timeline import show_period
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.scheduler import JobRunner
from cf4cf_cli.metalevel.metafeatures import compute_metafeatures, time_metafeatures
from cf4cf_cli.metalevel.race.policy import DEFAULT_PRICE, Race, work_limit
from cf4cf_cli.metalevel.race.prior import Forecaster

# Ranking costs users × items, so beyond so many scores it takes a sample of the test users.
MOST_TEST_SCORES, MOST_TRIAL_SCORES = 10**9, 2 * 10**8
LEAST_RANKED_USERS = 2000
WIND_DOWN_SECONDS = 0.25  # for stopping the workers, answering and exiting
GRACE = 0.05  # of the budget, by which the test may overrun it
LEAST_SAMPLED_USERS = 500
# Between them they need the kernels of nearly every race. This blend reaches its own before any other.
_TO_COMPILE = (
    "ItemKNN",
    "iALS",
    {"use": "Blend", "params": {"members": ["BuyAgain"]}},
    "SLIM",
    "EASE",
)
_DENSE_SHARE = 0.12  # of the work limit, for one trial of a dense model
_TEST_WORK = 2.0  # in trials for each window: it has more rows, and nothing runs beside it

Progress = Callable[[float, str], None]  # the share of the work that is done, and what is running


class Advisor:
    """One question about one dataset. `started` is the `time.monotonic()` from which a budget counts."""

    def __init__(
        self, events: Events, request: Request, started: float, base: KnowledgeBase | None = None
    ) -> None:
        self.request, self.started, self._all_events = request, started, events
        self.deadline = math.inf if request.budget is None else started + request.budget - WIND_DOWN_SECONDS
        self._base = base or (KnowledgeBase.load(request.knowledge) if request.knowledge else None)
        self.task = request.asked_task or (self._base.task if self._base else "ranking")
        if self._base and self._base.task != self.task:
            raise InputError(
                f"{self._base.folder} is a study of the {self._base.task} task; "
                f"name one of the {self.task} task"
            )
        self.metrics = request.metrics_for(self.task)
        self.metric = self.metrics[0]
        self._prepare(events)
        self.fraction = self._affordable_fraction()
        if self.fraction < 1:
            self._prepare(Sample(fraction=self.fraction).draw(events, request.seed))

    def advise(self, reading: list[str], progress: Progress = lambda *_: None) -> Advice:
        """`reading` says how the data was read."""
        search, finalists = self.search, []
        if self.request.budget == 0:
            search.stopped = "no trials"
            self._select(None, None)
            return self._answer(self._pick(), [], reading)
        done = [0.0]
        with JobRunner(
            self.request.jobs, announce=lambda job: progress(done[-1], job.configuration.name)
        ) as runner:
            try:
                if self.task == "ranking" and not self.request.budget:  # no deadline could stop this
                    runner.prepare(map(Configuration.model_validate, _TO_COMPILE))
                self._choose(runner, done.append)
                done.append(0.9)
                pick = self._pick()
                finalists = [
                    Entrant(it.configuration, work=it.work) for it in dict.fromkeys([pick, search.baseline])
                ]
                self._test(runner, finalists)
            except KeyboardInterrupt:
                search.stopped, finalists = "interrupted", []
        return self._answer(self._pick(), finalists, reading)

    def _prepare(self, events: Events) -> None:
        request = self.request
        self.events, self.backtest = events, Backtest.plan(events, request, self.task)
        training, is_temporal = self.backtest.training, self.backtest.horizon is not None
        self.trial_protocol = self.backtest.protocol.model_copy(
            update={
                "split": self.backtest.trial_split(request.folds),
                "max_test_users": request.max_test_users
                or max(MOST_TRIAL_SCORES // training.n_items, LEAST_RANKED_USERS),
            }
        )
        has_repeats = training.is_target is not None or not request.exclude_seen
        self.base = base = self._base or KnowledgeBase.bundled(self.task, is_temporal, has_repeats)
        self.known, self.selector = base.about(self.metric), base.selector(request.selector, self.metric)
        if request.budget == 0 and "landmarkers" in self.selector.needs:
            raise InputError(
                f"the selector {request.selector} has to run landmarkers, so it needs a budget above 0"
            )
        start = time.process_time()
        self.metafeatures = compute_metafeatures(training)
        if is_temporal:
            self.metafeatures |= time_metafeatures(training, self.backtest.horizon)
        self._describing_seconds = time.process_time() - start
        self.forecaster = Forecaster(self.known)
        is_familiar = (base.is_temporal, base.exclude_seen) == (is_temporal, not has_repeats)
        limit = work_limit(len(training))
        if request.budget:
            limit = max(self.deadline - time.monotonic(), 0.1) * request.jobs
        workshop = Workshop(base, self.metric, self.metafeatures, self.trial_protocol.max_test_users or 0)
        portfolio = workshop.portfolio(_DENSE_SHARE * limit if self._is_race else math.inf)
        race = Race(
            self.forecaster.prior(self.metafeatures, is_familiar),
            [it.configuration.use for it in portfolio],
            [it.work for it in portfolio],
            self.trial_protocol.split.n_folds,
            limit,
            _TEST_WORK * self.backtest.protocol.split.n_folds**0.5,
            getattr(self.selector, "price", DEFAULT_PRICE),
        )
        race.withdraw([number for number, it in enumerate(portfolio) if it.configuration.use in TRIVIAL])
        trivial = [workshop.trivial(it) for it in baselines(self.backtest)]
        self.search = Search(self.metric, workshop, race, portfolio, trivial)

    @property
    def _is_race(self) -> bool:
        return "trials" in self.selector.needs

    @property
    def _is_impersonal(self) -> bool:
        """With one item for each user, no item says anything of another."""
        return self.task == "ranking" and self.metafeatures["U.count.max"] < 2

    def _affordable_fraction(self) -> float:
        """All the users, unless a budget would not allow even the quickest candidate's trial and test."""
        race = self.search.race
        quickest = min(
            (it.work for it in self.search.entrants if it.configuration.use not in TRIVIAL), default=0
        )
        if not self.request.budget or 10 * quickest <= race.limit:
            return 1.0
        return min(1.0, max(race.limit / (20 * quickest), LEAST_SAMPLED_USERS / self.events.n_users))

    def _choose(self, runner: JobRunner, announce: Callable[[float], None]) -> None:
        search, request = self.search, self.request
        pace = Pace(self.deadline, request.jobs, time.monotonic())
        trials = TrialRunner(runner, self.backtest.training, self.trial_protocol, request.seed)
        search.try_baselines(trials, pace.round_deadline(None, 1))
        if not self._is_race:
            self._select(runner, pace)
        elif not self._is_impersonal:
            search.run_race(
                trials, pace, self.backtest.protocol.split.n_folds, lambda share: announce(min(share, 0.9))
            )

    def _select(self, runner: JobRunner | None, pace: Pace | None) -> None:
        if self._is_race:
            return
        samples, seed = None, self.request.seed
        if runner and "landmarkers" in self.selector.inputs(self.known):
            protocol = self.trial_protocol.model_copy(update={"sample": self.base.sample})
            samples = TrialRunner(runner, self.backtest.training, protocol, seed)
        deadline = pace.round_deadline(None, 1) if pace else math.inf
        self.search.run_selector(self.selector, self.known, self.metafeatures, samples, deadline, seed)

    def _pick(self) -> Entrant:
        """The race's leader has to beat the baseline beyond noise. Another selector's word stands."""
        search = self.search
        if search.selected is not None:
            return search.order[0]
        if self._is_impersonal or not search.race.is_entered.any():
            return search.baseline
        if search.leader is None:
            return search.baseline if search.stopped == "settled" else search.order[0]
        winner = search.winner
        is_undecided = search.stopped == "interrupted" and not winner.beside(search.baseline, self.metric)
        return winner if is_undecided or search.beats_baseline(winner) else search.baseline

    def _test(self, runner: JobRunner, finalists: list[Entrant]) -> None:
        most = max(MOST_TEST_SCORES // self.backtest.training.n_items, LEAST_RANKED_USERS)
        protocol = self.backtest.protocol.model_copy(
            update={
                "max_test_users": self.request.max_test_users or most,
                "list_length": metrics.list_length(self.metrics),
            }
        )
        test = TrialRunner(runner, self.events, protocol, self.request.seed)
        if not test.run_everywhere(finalists, self.deadline + GRACE * (self.request.budget or 0)):
            self.search.stopped = "budget"
            for finalist in finalists:  # a score on some of the windows would pass for one on all
                finalist.runs.clear()

    def _answer(self, pick: Entrant, finalists: list[Entrant], reading: list[str]) -> Advice:
        search, backtest, request, events = self.search, self.backtest, self.request, self._all_events
        tested = finalists[0] if finalists else Entrant(pick.configuration)
        card = Scorecard.of(tested, self.metrics)
        latest = next((it.runs[it.folds[0]] for it in (tested, pick) if it.folds), None)
        configuration = (
            pick.configuration.fixed(latest.tuned) if latest and latest.tuned else pick.configuration
        )
        ranking = self._ranking(pick, tested)
        similar, is_unusual = self.forecaster.neighbours(self.metafeatures)
        horizon = show_period(backtest.horizon) if backtest.horizon else None
        runs = [run for entrant in search.everyone for run in entrant.runs.values()]
        settings = request.model_dump(include={"positives", "exclude_seen", "seed"})
        advice = Advice(
            algorithm=pick.name,
            params=configuration.algorithm.parameters(),
            config=configuration.entry(),
            settings=settings | {"horizon": horizon, "for_later_time": horizon is not None},
            task=self.task,
            metric=self.metric,
            score=card.score if card else None,
            metrics=card.metrics if card else {},
            test_users=card.test_users if card else 0,
            new_users=card.new_users if card else None,
            returning_users=card.returning_users if card else None,
            windows=card.windows if card else [],
            baseline=self._baseline(finalists),
            why=list(caveats.reasons(search, pick, latest.note if latest else "", self._is_impersonal)),
            fit_seconds=ranking[0].fit_seconds,
            ranking=ranking,
            selector=request.selector,
            split=backtest.protocol.split.kind,
            tested_on=backtest.description,
            horizon=horizon,
            trial_windows=windows_of(search.baseline, self.metric),
            protocol=backtest.protocol_lines(),
            data={**events.shape._asdict(), "feedback": events.feedback},
            reading=reading,
            activity=activity(events.times, backtest.horizon)
            if events.times is not None and backtest.horizon
            else None,
            sampled_users=self.fraction,
            similar=similar,
            notes=[],
            stopped=search.stopped,
            trials=sum(run.status != "skipped" for run in runs),
            trial_seconds=self._describing_seconds + sum(run.seconds for run in runs),
            seconds=time.monotonic() - self.started,
            per_user=partial(per_user_table, {it.name: it for it in finalists}, self.metrics, self.events),
        )
        advice.notes.extend(caveats.about_the_evidence(advice, tested, search))
        advice.notes.extend(caveats.about_the_data(events, backtest, self.trial_protocol, is_unusual))
        return advice

    def _baseline(self, finalists: list[Entrant]) -> Baseline | None:
        pair = finalists[0].beside(finalists[-1], self.metric) if finalists else None
        if pair is None or (card := Scorecard.of(finalists[-1], self.metrics)) is None:
            return None
        return Baseline(
            finalists[-1].name,
            finalists[-1].configuration.entry(),
            card.score.value,
            pair[0].gain_over(pair[1]),
            card.metrics,
            card.new_users,
            card.returning_users,
            card.windows,
        )

    def _ranking(self, pick: Entrant, tested: Entrant) -> list[Candidate]:
        """Of a configuration's variants only the best one is shown, and of those not tried, none."""
        search, by_name = self.search, {pick.name: pick}
        for entrant in search.order:
            is_listed = entrant.runs or entrant.name in self.base.portfolio
            if is_listed and (search.selected is not None or entrant.configuration.use not in TRIVIAL):
                by_name.setdefault(entrant.name, entrant)
        for entrant in search.baselines if search.selected is None else ():
            by_name.setdefault(entrant.name, entrant)
        candidates = [
            self._candidate(it, pick, tested if it is pick and tested.folds else it)
            for it in by_name.values()
        ]
        if search.selected is not None:
            return candidates
        bases = ["measured", "predicted", "failed"]
        return [
            candidates[0],
            *sorted(
                candidates[1:],
                key=lambda it: (bases.index(it.basis), math.inf if it.behind is None else it.behind),
            ),
        ]

    def _candidate(self, entrant: Entrant, pick: Entrant, timed: Entrant) -> Candidate:
        is_race = self.search.selected is None
        pair = entrant.beside(pick, self.metric) if entrant is not pick else None
        lead = pair[0].lead_over(pair[1]) if pair else None
        seconds = entrant.fit_work
        if timed.folds and (is_race or timed is not entrant):
            seconds = float(np.mean([timed.runs[fold].fit_seconds for fold in timed.folds]))
        return Candidate(
            algorithm=entrant.name,
            config=entrant.configuration.entry(),
            basis="failed" if entrant.failure else "measured" if entrant.folds else "predicted",
            trials=len(entrant.folds),
            score=entrant.scores(self.metric).value if entrant.folds else None,
            behind=self.search.behind(entrant, pick) if is_race and not entrant.failure else None,
            ties=lead is not None and lead.low <= 0 <= lead.high,
            fit_seconds=seconds / self.fraction,
            reason=entrant.failure,
            windows=windows_of(entrant, self.metric),
        )
