"""Which trials to run next, and when to stop. It knows neither how a trial is run nor what time it is.

Trials come in rounds, so that they can run side by side and still never depend on which ended first. Work is
modelled CPU seconds.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from cf4cf_cli.metalevel.knowledge import Result
from cf4cf_cli.metalevel.race.posterior import Cell, Posterior
from cf4cf_cli.metalevel.race.prior import Prior

DEFAULT_PRICE = 0.25
CHALLENGERS = 6  # in one round
# These three are in `Prior.unit`s.
_LEAST_IMPROVEMENT = 0.2  # times the price: a challenger that promises less gets no trial
_MOST_IMPROVEMENT = 3.0  # algorithms lose by far more than they win, which a normal model misses
_UPSET_DEVIATION = 3.0
_SIMPLICITY, _MOST_SIMPLICITY = 0.05, 0.0015  # what e times the work has to gain: in units, and as a share
_UPSET_CHANCE = 0.05  # that an untried candidate suits this data as it suits no known dataset
_ROUND_SHARE = 0.25  # of the limit, so that later rounds can still respond
_SMALL_SHARE = 0.01  # of the limit; below it, differences in work do not matter


def work_limit(rows: float) -> float:
    """The work that a wait on two cores allows: seconds for 100,000 rows, and minutes for 20 million."""
    return 12 * max(rows / 100_000, 0.8) ** 0.65


class Race:
    """`work` is that of one trial of each candidate. The pick's final score takes `final_trials` times it."""

    def __init__(
        self,
        prior: Prior,
        families: Sequence[str],
        work: Sequence[float],
        folds: int,
        limit: float,
        final_trials: float = 0.0,
        price: float = DEFAULT_PRICE,
    ) -> None:
        self._prior, self.families, self.work = prior, list(families), list(work)
        self.folds, self.limit, self.final_trials, self._price = folds, limit, final_trials, price
        self.results: dict[Cell, Result] = {}
        self.rounds, self._listed = 0, len(work)
        self._withdrawn: list[int] = []
        self._favourites: list[int] = []  # variants that are expected to beat their parents
        self._update()

    def add(self, parent: int, family: str, work: float, shift: float, deviation: float) -> int:
        """Enter a variant of a candidate, which is expected to differ from it by so many `Prior.unit`s."""
        self._prior = self._prior.with_variant(parent, shift, deviation)
        self._favourites += [len(self.work)] * (shift > 0)
        self.families.append(family)
        self.work.append(work)
        self._update()
        return len(self.work) - 1

    def withdraw(self, candidates: Sequence[int]) -> None:
        self._withdrawn += candidates
        self._update()

    def untried_families(self) -> list[str]:
        """The strong families that have had no trial."""
        tried = {self.families[candidate] for candidate, _ in self.results}
        strong = (self.families[it] for it in np.flatnonzero(self._prior.is_strong & self.is_entered))
        return [family for family in dict.fromkeys(strong) if family not in tried]

    def record(self, results: Mapping[Cell, Result]) -> None:
        self.results |= sorted(results.items())
        self.rounds += 1
        self._update()

    @property
    def spent(self) -> float:
        return sum(self.work[candidate] for candidate, _ in self.results)

    @property
    def work_left(self) -> float:
        """Every strong family is measured, even where that takes up to twice the limit."""
        return self.limit * (1 if self.is_measured.any() else 2) - self.spent

    @property
    def utilities(self) -> np.ndarray:
        """What is now expected of each candidate, as `prior` defines a utility."""
        return self._posterior.mean

    @property
    def order(self) -> np.ndarray:
        """Candidates, best first: the measured, the untried, and the rest. The cheaper wins a near tie."""
        charge = min(_SIMPLICITY * self._prior.unit, _MOST_SIMPLICITY)
        cost = charge * np.log(np.maximum(self.work, _SMALL_SHARE * self.limit))
        return np.lexsort((cost - self.utilities, ~self.is_measured, ~self.is_entered))

    def best_by_family(self) -> list[int]:
        """The best measured candidate of each family, best first."""
        best: dict[str, int] = {}
        for candidate in self.order[: self.is_measured.sum()].tolist():
            best.setdefault(self.families[candidate], candidate)
        return list(best.values())

    def next_round(self, work_left: float) -> list[Cell]:
        """The trials to run now. There are none once the race is settled, or no more work can be afforded."""
        if not self.folds:
            return []
        return self._challenges(work_left) if self.is_measured.any() else self._opening(work_left)

    def _update(self) -> None:
        scored = {cell: result for cell, result in self.results.items() if not math.isnan(result.score)}
        candidates = np.arange(len(self.work))
        failed = [cell[0] for cell in self.results if cell not in scored]
        self.is_entered = ~np.isin(candidates, failed + self._withdrawn)
        self.is_measured = np.isin(candidates, [cell[0] for cell in scored]) & self.is_entered
        self._posterior = Posterior(self._prior, scored)

    def _opening(self, work_left: float) -> list[Cell]:
        """One member of every strong family, however confident the prior is."""
        untried = [it for it in self.order.tolist() if self.is_entered[it]]
        strong = {self.families[it] for it in untried if self._prior.is_strong[it]}
        cells: list[Cell] = []
        for family in dict.fromkeys(
            self.families[it] for it in untried if self.families[it] in strong or not strong
        ):
            members = [it for it in untried if self.families[it] == family]
            # The likeliest member among those that leave room for the other families.
            member = min(members, key=lambda it: max(self.work[it], _ROUND_SHARE * self.limit))
            if self.work[member] <= work_left:
                cells.append((member, 0))
                work_left -= self.work[member]
        if (
            untried and not cells and work_left > 0
        ):  # the model of work can be wrong, so the quickest is tried
            return [(min(untried, key=self.work.__getitem__), 0)]
        return cells

    def _challenges(self, work_left: float) -> list[Cell]:
        """One more fold, beside the leader, for those that promise the most for their work."""
        leader, cells = int(self.order[0]), list[Cell]()
        least = self._price * _LEAST_IMPROVEMENT * self._prior.unit
        rivals = (it for it in np.flatnonzero(self.is_entered).tolist() if self._cells_to_compare(it, leader))
        promises = {
            it: gain for it in rivals if it != leader and (gain := self._improvement(it, leader)) > least
        }
        rates = {it: gain / max(self.work[it], _SMALL_SHARE * self.limit) for it, gain in promises.items()}
        # The most promising one goes first whatever its work, or cheap small gains would crowd it out.
        # So does an untried favourite, which was sized to the work that is left now.
        favourites = [it for it in self._favourites if it in promises and not self.is_measured[it]]
        greatest = max(favourites or promises, key=promises.__getitem__, default=None)
        challengers, work, final = 0, 0.0, self.final_trials * self.work[leader]
        for candidate in sorted(rates, key=lambda it: (it != greatest, -rates[it])):
            missing = [cell for cell in self._cells_to_compare(candidate, leader) if cell not in cells]
            more = sum(self.work[it] for it, _ in missing)
            reserve = max(final, self.final_trials * self.work[candidate])
            if missing and work + more + reserve <= work_left:
                cells += missing
                challengers, work, final = challengers + 1, work + more, reserve
            if challengers == CHALLENGERS or (challengers > 1 and work > _ROUND_SHARE * self.limit):
                break
        return cells

    def _improvement(self, challenger: int, leader: int) -> float:
        most = _MOST_IMPROVEMENT * self._prior.unit
        usual = self._posterior.expected_improvement(challenger, leader, most)
        if self.is_measured[challenger] or challenger >= self._listed:
            return usual
        if not self._prior.is_strong[challenger]:  # its variance is that of how badly it loses
            return _UPSET_CHANCE * usual
        upset = self._posterior.expected_improvement(
            challenger, leader, most, _UPSET_DEVIATION * self._prior.unit
        )
        return (1 - _UPSET_CHANCE) * usual + _UPSET_CHANCE * upset

    def _cells_to_compare(self, challenger: int, leader: int) -> list[Cell]:
        """The fewest trials that would give these two one more fold in common."""
        pairs = ([(challenger, fold), (leader, fold)] for fold in range(self.folds))
        missing = ([cell for cell in pair if cell not in self.results] for pair in pairs)
        return min(filter(None, missing), key=len, default=[])
