"""From a user's ratings to advice: set test rows aside, choose on the others, then score the pick once."""

import time
from collections.abc import Callable

import numpy as np

from cf4cf_cli.advisor import caveats, choosing, verdicts
from cf4cf_cli.advisor.advice import Advice, Stop
from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.advisor.protocols import GIVEN, choose_protocols
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.advisor.sizing import Sizer
from cf4cf_cli.advisor.trials import Bench
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.metrics import DEFAULT_METRIC
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Sample
from cf4cf_cli.errors import InputError
from cf4cf_cli.metalevel.metafeatures import compute_metafeatures
from cf4cf_cli.metalevel.race.policy import Race
from cf4cf_cli.metalevel.race.prior import Forecaster
from cf4cf_cli.metalevel.selectors import SELECTORS

BASELINES = {"ranking": "MostPopular", "rating": "GA"}
WIND_DOWN_SECONDS = 0.2  # for stopping the worker, answering and exiting
FINAL_FOLD_SECONDS = 0.2  # for preparing the final score, beyond its run
GRACE = 0.08  # of the budget, by which the final score may overrun it


class Consultation:
    """One question about one dataset. `started` is the `time.monotonic()` from which the budget counts."""

    def __init__(self, ratings: Events, request: Request, base: KnowledgeBase, started: float) -> None:
        self.ratings, self.request, self.started = ratings, request, started
        self.deadline = started + request.seconds - WIND_DOWN_SECONDS
        self.task, self.metric = base.task, request.metric or DEFAULT_METRIC[base.task]
        self.protocols = choose_protocols(ratings, request, base.task)
        is_random = self.protocols.trial.split.is_random
        # A random split keeps a pair on one side, so nothing is ever bought again in it.
        if base.task == "ranking" and not request.exclude_seen and not is_random:
            base = base.joined_by("BuyAgain")
        self.known, self.newcomer = base.about(self.metric), base.newcomer
        self.candidates = [base.portfolio[name] for name in self.known.algorithms]
        self.baseline = Configuration.model_validate(BASELINES[base.task])
        self.selector = None if request.selector == "race" else SELECTORS[request.selector]()
        if self.selector:
            choosing.check_selector(request.selector, self.selector, self.known, request.seconds)

        self.marked = self.protocols.set_aside.divide(ratings, 0, request.seed).marked()
        self.metafeatures, self.describing_seconds = self._describe()
        self.forecaster = Forecaster(self.known)
        self.prior = self.forecaster.prior(self.metafeatures, is_familiar=is_random and request.exclude_seen)
        self.sizer = Sizer(ratings, base, self.metric, self.protocols.final.max_test_users)
        self.fraction = 1.0
        if request.seconds:
            self.fraction = self.sizer.affordable_fraction(self.prior.mean, self.deadline - time.monotonic())
        if self.fraction < 1:
            self.marked = Sample(fraction=self.fraction).draw(self.marked, request.seed)

    def advise(self, announce: Callable[[str], None] = lambda _: None) -> Advice:
        """`announce` is told the name of each configuration as its run starts."""
        protocol = self.protocols.trial
        race = Race(self.prior, self.sizer.trial_seconds(self.fraction), protocol.split.n_folds)
        finals: list[RunResult] = []
        with Bench(self.request.seed, announce) as bench:
            rows = GIVEN.divide(self.marked, 0, 0)[0].compacted()
            until = self.deadline - FINAL_FOLD_SECONDS
            trials = choosing.Trials(bench, rows, protocol, self.candidates, self.metric, until)
            order, stopped = self._choose(race, trials)
            order = self._without_untried_newcomer(order, trials)
            deadline = self.deadline + GRACE * self.request.seconds
            try:
                if stopped not in ("interrupted", "no trials"):
                    for finalist in self.candidates[order[0]], self.baseline:
                        finals.append(bench.run(self.marked, self.protocols.final, 0, finalist, deadline))
            except KeyboardInterrupt:
                stopped = "interrupted"
        return self._answer(order, None if self.selector else race.merits, trials, finals, stopped)

    def _describe(self) -> tuple[dict[str, float], float]:
        """The metafeatures of the rows that are not set aside, and their cost."""
        training = GIVEN.divide(self.marked, 0, 0)[0].compacted()
        if not len(training):
            raise InputError(
                f"nothing is left to train on, as every pair is in {self.protocols.description}; "
                "set fewer rows aside"
            )
        start = time.process_time()
        return compute_metafeatures(training), time.process_time() - start

    def _choose(self, race: Race, trials: choosing.Trials) -> tuple[np.ndarray, Stop]:
        """The candidates, best first, and why the trials ended."""
        request = self.request
        stopped: Stop = "settled" if request.seconds else "no trials"
        if self.selector is None:
            if request.seconds:
                stopped = choosing.by_race(race, trials, request.patience(len(self.ratings)))
            return race.order, stopped
        if request.seconds and "landmarkers" in self.selector.inputs(self.known):
            stopped = choosing.run_landmarkers(trials, spare=request.seconds / 4)
        order = choosing.order_by_selector(self.selector, self.known, self.metafeatures, trials, request.seed)
        return order, stopped

    def _without_untried_newcomer(self, order: np.ndarray, trials: choosing.Trials) -> np.ndarray:
        """Hope ranks it high so that it gets a trial. Without one, nothing speaks for it."""
        return np.array([n for n in order if self.candidates[n].name != self.newcomer or trials.finished(n)])

    def _fit_seconds(self, trials: choosing.Trials) -> np.ndarray:
        """On all the data: scaled from a candidate's trials if it had any on these users, else predicted."""
        whole, tried = self.sizer.fit_seconds(), self.sizer.fit_seconds(self.fraction)
        for number in range(len(whole)):
            if (runs := trials.finished(number)) and not trials.protocol.sample:
                whole[number] *= np.mean([run.fit_seconds for run in runs.values()]) / tried[number]
        return whole

    def _answer(
        self,
        order: np.ndarray,
        merits: np.ndarray | None,
        trials: choosing.Trials,
        finals: list[RunResult],
        stopped: Stop,
    ) -> Advice:
        pick = self.candidates[order[0]]
        final, baseline = (*finals, None, None)[:2]
        fit_seconds = self._fit_seconds(trials)
        if final and final.outcome and self.fraction == 1:
            fit_seconds[order[0]] = final.fit_seconds
        ranking = verdicts.candidates(order, merits, trials, fit_seconds)
        similar, is_unusual = self.forecaster.neighbours(self.metafeatures)
        advice = Advice(
            algorithm=pick.name,
            params=(pick.fixed(final.tuned) if final and final.tuned else pick).algorithm.parameters(),
            config=ranking[0].config,
            task=self.task,
            metric=self.metric,
            score=verdicts.estimate(self.metric, final),
            test_users=final.test_users if final else 0,
            baseline=verdicts.against_baseline(self.metric, final, self.baseline.name, baseline),
            fit_seconds=ranking[0].fit_seconds,
            ranking=ranking,
            selector=self.request.selector,
            split=self.protocols.set_aside.kind,
            tested_on=self.protocols.description,
            data={**self.ratings.shape._asdict(), "feedback": self.ratings.feedback},
            sampled_users=self.fraction,
            similar=similar,
            notes=[],
            stopped=stopped,
            trials=sum(run.status != "skipped" for run in trials.runs.values()),
            trial_seconds=self.describing_seconds + trials.seconds,
            seconds=time.monotonic() - self.started,
        )
        advice.notes.extend(caveats.about_the_evidence(advice, final))
        advice.notes.extend(caveats.about_the_data(self.ratings, self.task, is_unusual))
        advice.notes.extend(caveats.about_repeats(self.ratings, self.request, self.protocols))
        return advice
