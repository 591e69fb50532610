"""Choosing from the training rows alone: the trivial baselines first, then a race or any other selector."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from cf4cf_cli.advisor.advice import Stop
from cf4cf_cli.advisor.candidates import Workshop
from cf4cf_cli.advisor.trials import Entrant, TrialRunner, best_of
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import FALLBACKS
from cf4cf_cli.metalevel.fitting import fit
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.race.policy import Race
from cf4cf_cli.metalevel.selectors import Selector

ENOUGH_NEW_USERS = 100  # to choose the fallback by their scores alone
MOST_REFINED = 3  # leaders whose parameters are varied
LEAST_BLEND_GAIN = 0.003
BLEND_ROUNDS = (1, 4)  # after which the leaders are blended
# How a variant differs from its parent: the mean and the deviation, in the units of the race's prior.
_BLEND_PRIOR, _REFINEMENT_PRIOR = (1.8, 1.3), (-0.4, 0.7)
_SETTLING_WORK = 3.0  # so that loading and compiling do not pass for a slow machine
_FINAL_SECONDS = 0.3  # for preparing the test, beyond its runs
_OPENING_SHARE = 0.65  # of the time left, until some candidate has been timed


@dataclass
class Pace:
    """Turns the time that a budget leaves into work. Without a budget, nothing reads the clock."""

    deadline: float  # on `time.monotonic()`, or infinite
    workers: int
    started: float

    def work_left(self, race: Race) -> float:
        if math.isinf(self.deadline):
            return race.work_left
        now = time.monotonic()
        rate = (race.spent + _SETTLING_WORK) / (now - self.started + _SETTLING_WORK / self.workers)
        return rate * (self.deadline - _FINAL_SECONDS - now)

    def round_deadline(self, leader: Entrant | None, test_folds: int) -> float:
        """It leaves time for the leader's test."""
        if math.isinf(self.deadline):
            return self.deadline
        if leader is None:
            return time.monotonic() + _OPENING_SHARE * (self.deadline - time.monotonic())
        seconds = max(run.seconds for run in leader.runs.values()) * math.ceil(test_folds / self.workers)
        return self.deadline - _FINAL_SECONDS - 1.3 * seconds


class Search:
    """It keeps what it has found so far, so that an interruption loses nothing."""

    def __init__(
        self, metric: str, workshop: Workshop, race: Race, portfolio: list[Entrant], trivial: list[Entrant]
    ) -> None:
        self.metric, self._workshop, self.race, self._trivial = metric, workshop, race, trivial
        self.entrants = portfolio  # in step with the race's candidates
        self.selected: np.ndarray | None = None  # another selector's order, in place of the race's
        self.stopped: Stop = "settled"
        self._refined: list[Entrant] = []
        has_blend = any(it.configuration.use == "Blend" for it in portfolio)
        self._blend_rounds = () if has_blend or metrics.task_of(metric) == "rating" else BLEND_ROUNDS

    @property
    def everyone(self) -> list[Entrant]:
        return [*self._trivial, *self.entrants]

    @property
    def baselines(self) -> list[Entrant]:
        """The best of each trivial kind."""
        kinds = dict.fromkeys(it.name for it in self._trivial)
        best = (best_of((it for it in self._trivial if it.name == kind), self.metric) for kind in kinds)
        return [it for it in best if it] or self._trivial[:1]

    @property
    def baseline(self) -> Entrant:
        return best_of(self.baselines, self.metric) or self._trivial[0]

    @property
    def order(self) -> list[Entrant]:
        """The portfolio and its variants, best first."""
        return [self.entrants[it] for it in (self.race.order if self.selected is None else self.selected)]

    @property
    def leader(self) -> Entrant | None:
        """The race's best measured candidate."""
        return self.entrants[self.race.order[0]] if self.race.is_measured.any() else None

    @property
    def winner(self) -> Entrant:
        """The leader. A blend of the leaders has to have earned its complexity in the trials themselves."""
        tie = self._tie()
        return tie[1] if tie else next((it for it in self.order if it.folds), self.order[0])

    def beats_baseline(self, entrant: Entrant) -> bool:
        """Whether it does so beyond noise, on the same users."""
        pair = entrant.beside(self.baseline, self.metric)
        return pair is not None and pair[0].lead_over(pair[1]).low > 0

    def behind(self, entrant: Entrant, pick: Entrant) -> float | None:
        """The share of the pick's score that an entrant is expected to lose, if that can be said."""
        if entrant in self.entrants and pick in self.entrants and bool(entrant.folds) == bool(pick.folds):
            sign = 1 if metrics.higher_is_better(self.metric) else -1
            own, best = (self.race.utilities[self.entrants.index(it)] for it in (entrant, pick))
            return float(-sign * np.expm1(sign * (own - best))) + 0.0
        if not (pair := entrant.beside(pick, self.metric)) or not pair[1].value:
            return None
        return -pair[0].lead_over(pair[1]).value / pair[1].value + 0.0

    def try_baselines(self, trials: TrialRunner, deadline: float) -> None:
        """Choose the fallback, and give it to every candidate. Windows with nothing to test are dropped."""
        if trials.protocol.split.is_random:
            trials.run([(it, 0) for it in self._trivial], deadline)
            return
        impersonal = [it for it in self._trivial if it.name in (*FALLBACKS, "GA")]
        trials.run_everywhere(impersonal, deadline)
        if not (best := best_of(impersonal, self.metric)):
            return
        trials.folds = best.folds
        if best.scores(self.metric).is_new.sum() >= ENOUGH_NEW_USERS:
            best = best_of(impersonal, self.metric, new_users_only=True) or best
        for entrant in self.everyone if len(impersonal) > 1 else ():
            if entrant.configuration.use not in (*FALLBACKS, "Blend"):  # these rank for new users themselves
                entrant.configuration = entrant.configuration.model_copy(
                    update={"fallback": best.configuration}
                )
        trials.run_everywhere(self._trivial, deadline)

    def run_race(
        self, trials: TrialRunner, pace: Pace, test_folds: int, announce: Callable[[float], None]
    ) -> None:
        race, folds = self.race, trials.folds
        race.folds = len(folds)
        while cells := race.next_round(pace.work_left(race)):
            runs = [(self.entrants[candidate], folds[fold]) for candidate, fold in cells]
            is_complete = trials.run(runs, pace.round_deadline(self.leader, test_folds))
            race.record(
                {
                    cell: entrant.result(self.metric, fold)
                    for cell, (entrant, fold) in zip(cells, runs, strict=True)
                    if fold in entrant.runs
                }
            )
            announce(race.spent / race.limit)
            if not is_complete:
                self.stopped = "budget"
                return
            self._widen(pace)
        if math.isfinite(pace.deadline) and race.next_round(math.inf):
            self.stopped = "budget"
        self._settle_tie(trials, pace, test_folds)
        self._settle_against_baseline(trials, pace, test_folds)

    def run_selector(
        self,
        selector: Selector,
        known: Knowledge,
        metafeatures: Mapping[str, float],
        samples: TrialRunner | None,
        deadline: float,
        seed: int,
    ) -> None:
        """Its landmarkers are every candidate on a sample. A selector that draws at random draws once."""
        try:
            for fold in samples.folds if samples else ():
                if samples and not samples.run([(it, fold) for it in self.entrants], deadline):
                    self.stopped = "budget"
                    break
        finally:
            # Cut short, only the folds that every candidate has finished count, or else the first.
            whole = max(1, min(len(it.runs) for it in self.entrants))
            landmarkers = {
                it.name: float(np.mean([it.scores(self.metric, [fold]).value for fold in it.folds[:whole]]))
                for it in self.entrants
                if it.folds
            }
            evidence = known.evidence_from(metafeatures, landmarkers)
            self.selected = fit(selector, known, seed).rank(evidence).ranks[0].argsort()

    def _widen(self, pace: Pace) -> None:
        """Enter a blend of the families' best, and after two rounds the variants of each new best."""
        race = self.race
        best = [
            it
            for number in race.best_by_family()
            if (it := self.entrants[number]).configuration.use != "Blend"
        ]
        if not best:
            return
        most_work = pace.work_left(race) / (1 + race.final_trials)
        if race.rounds in self._blend_rounds and (blend := self._workshop.blend(best, most_work)):
            self._enter(*blend, *_BLEND_PRIOR)
        if race.rounds >= 2 and best[0] not in self._refined and len(self._refined) < MOST_REFINED:
            self._refined.append(best[0])
            for variant in self._workshop.refinements(best[0]):
                self._enter(variant, best[0], *_REFINEMENT_PRIOR)

    def _enter(self, entrant: Entrant, parent: Entrant, shift: float, deviation: float) -> None:
        if all(entrant.configuration.algorithm != it.configuration.algorithm for it in self.entrants):
            self.race.add(
                self.entrants.index(parent), entrant.configuration.use, entrant.work, shift, deviation
            )
            self.entrants.append(entrant)

    def _tie(self) -> tuple[Entrant, Entrant] | None:
        """A blend of the leaders and the best single model, if the blend leads but scored no better."""
        measured = [it for it in self.order if it.folds]
        single = next((it for it in measured if it.configuration.use != "Blend"), None)
        if not self._blend_rounds or single is None or single is measured[0]:
            return None
        pair = measured[0].beside(single, self.metric)
        return (
            (measured[0], single) if pair and pair[0].value < (1 + LEAST_BLEND_GAIN) * pair[1].value else None
        )

    def _settle_tie(self, trials: TrialRunner, pace: Pace, test_folds: int) -> None:
        """A tie on one fold is often chance, so both get a second."""
        if not (tie := self._tie()):
            return
        cells = [(it, fold) for fold in trials.folds[:2] for it in tie if fold not in it.runs]
        if sum(it.work for it, _ in cells) <= pace.work_left(self.race):
            trials.run(cells, pace.round_deadline(tie[0], test_folds))

    def _settle_against_baseline(self, trials: TrialRunner, pace: Pace, test_folds: int) -> None:
        """While the leader's lead over the baseline is within noise, give both more folds."""
        if self.leader is None:
            return
        leader = self.winner
        deadline = pace.round_deadline(leader, test_folds)
        trials.run([(self.baseline, fold) for fold in leader.folds], deadline)
        while not self.beats_baseline(leader):
            folds = [fold for fold in trials.folds if fold not in leader.runs][:2]
            if not folds or not trials.run(
                [(it, fold) for fold in folds for it in (leader, self.baseline)], deadline
            ):
                return
