"""What the advisor can try: trivial baselines, the portfolio, variants of its leaders, and their work."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cf4cf_cli.advisor.backtest import Backtest
from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.advisor.starting_weights import with_starting_weights
from cf4cf_cli.advisor.trials import Entrant
from cf4cf_cli.algorithms.ranking.blend import Blend
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.datasets.timeline import round_period, show_period
from cf4cf_cli.metalevel.race.costs import CostModel, Workload

TRIVIAL = ("MostPopular", "Trending", "BuyAgain", "GA")
# In horizons. On news, what matters can be a hundred times shorter than the time that lists stay in use.
TREND_HALF_LIVES = (3, 1, 0.3, 0.1, 0.03, 0.01)
REPEAT_HALF_LIVES = (10, 3, 1, 0.3)
BLEND_MEMBERS = 5
MOST_BLENDED_PAIRS = 15_000_000  # a blend holds a second fold to learn on, which is gigabytes at this size
_LOG_STEP, _LINEAR_STEP = 2.5, 0.2  # a factor, and a share of the range
_WORK_EXPONENTS = {"factors": 0.7, "n_factors": 0.7, "neighbours": 1.0, "epochs": 1.0, "n_epochs": 1.0}
_LEAST_ITEMS = 1000  # that a dense model is cut down to
_CACHED_ROWS = 400_000  # beyond this size a step misses the processor's caches, as on few known datasets
# A blend takes fewer windows and members on a large log, which its times on small ones do not show.
_MOST_BLEND_WORK, _MOST_BLEND_WORK_PER_ROW = 5.0, 6e-6
_BLEND_WORK_PER_USER = 1e-4
_TRIAL_OVERHEAD, _OVERHEAD_PER_ROW = 0.015, 5e-8


def baselines(backtest: Backtest) -> list[Configuration]:
    """The trivial methods that suit the test, simplest first."""
    protocol, horizon, has_targets = (
        backtest.protocol,
        backtest.horizon,
        backtest.training.is_target is not None,
    )
    if protocol.task == "rating":
        return [Configuration.model_validate("GA")]

    def half_lives(horizons: Sequence[float]) -> list[dict[str, Any]]:
        periods = dict.fromkeys(show_period(round_period(it * horizon)) for it in horizons) if horizon else ()
        return [{"half_life": period} for period in periods]

    kinds: dict[str, list[dict[str, Any]]] = {"MostPopular": [{}], "Trending": half_lives(TREND_HALF_LIVES)}
    if has_targets:
        kinds["Trending"] += [params | {"targets_only": True} for params in kinds["Trending"] or [{}]]
    # A random split keeps a pair on one side, so nothing is ever had again in it.
    if (has_targets or not protocol.exclude_seen) and not protocol.split.is_random:
        kinds["BuyAgain"] = [{"half_life": None}, *half_lives(REPEAT_HALF_LIVES)]
    return [Configuration(name=use, use=use, params=params) for use, each in kinds.items() for params in each]


class Workshop:
    """Makes entrants, with the work that a trial of each is modelled to take. It never looks at a clock."""

    def __init__(
        self, base: KnowledgeBase, metric: str, metafeatures: Mapping[str, float], test_users: int
    ) -> None:
        self._size = size = Workload.of(metafeatures)
        tables = base.tables.runs, base.tables.metafeatures, base.tables.datasets
        self._portfolio = [
            with_starting_weights(*tables, it, metafeatures) if it.use == "Blend" else it
            for it in map(base.portfolio.__getitem__, base.about(metric).algorithms)
        ]
        slowdown = max(1, (size.ratings + size.users + size.items) / _CACHED_ROWS) ** 0.3
        fitting, scoring = (CostModel(base.about(metric, part)).seconds(size) for part in ("fit", "eval"))
        self._fitting = slowdown * fitting
        self._scoring = min(1, test_users / size.users) * scoring
        for number, it in enumerate(self._portfolio):
            if it.use == "Blend" and not it.params.get("members"):
                most = _MOST_BLEND_WORK + _MOST_BLEND_WORK_PER_ROW * size.ratings
                self._fitting[number] = min(self._fitting[number], most)
        # What a blend adds to its members' work. In sparse data most users have no row in a fold.
        tested = min(size.users, size.ratings / 10)
        self._blend_learning = 0.1 + _BLEND_WORK_PER_USER * min(tested, Blend().users) + 2e-7 * size.ratings
        self._blend_scoring = _BLEND_WORK_PER_USER * min(tested, test_users)
        self._overhead = _TRIAL_OVERHEAD + _OVERHEAD_PER_ROW * size.ratings

    def portfolio(self, most_work: float) -> list[Entrant]:
        """In the order of the knowledge. A dense model that would take more is fitted on fewer items."""
        entrants = []
        for configuration, fitting, scoring in zip(
            self._portfolio, self._fitting, self._scoring, strict=True
        ):
            entrant = Entrant(configuration, float(fitting), float(fitting + scoring) + self._overhead)
            if (side := self._side(configuration)) > _LEAST_ITEMS and entrant.work > most_work:
                fewer = max(_LEAST_ITEMS, round(side * (most_work / entrant.work) ** (1 / 3) / 500) * 500)
                entrant = (
                    self.variant(entrant, {"max_items": fewer}, entrant.name) if fewer < side else entrant
                )
            entrants.append(entrant)
        return entrants

    def trivial(self, configuration: Configuration) -> Entrant:
        return Entrant(configuration, 0.0, self._overhead + float(self._scoring.min()))

    def variant(self, parent: Entrant, changes: dict[str, Any], name: str) -> Entrant:
        configuration = parent.configuration.fixed(changes).model_copy(update={"name": name})
        before = parent.configuration.algorithm.parameters()
        growth = math.prod(
            (changes[key] / before[key]) ** _WORK_EXPONENTS[key] for key in changes.keys() & _WORK_EXPONENTS
        )
        if "max_items" in changes:
            growth = (self._side(configuration) / self._side(parent.configuration)) ** 3
        return Entrant(configuration, growth * parent.fit_work, parent.work + (growth - 1) * parent.fit_work)

    def refinements(self, parent: Entrant) -> Iterator[Entrant]:
        """A step up and a step down in each parameter that can be tuned, and more items for a dense model."""
        configuration = parent.configuration
        if configuration.tune:
            return
        algorithm = configuration.algorithm
        params = algorithm.parameters()
        steps: list[tuple[str, float]] = []
        for key, (low, high, is_log) in algorithm.search_space.items():
            if isinstance(value := params.get(key), int | float) and low <= value <= high:
                for side in (-1, 1):
                    moved = value * _LOG_STEP**side if is_log else value + side * _LINEAR_STEP * (high - low)
                    moved = float(f"{np.clip(moved, low, high):.2g}")
                    steps.append(
                        (key, round(moved) if isinstance(low, int) and isinstance(high, int) else moved)
                    )
        if 0 < self._side(configuration) < min(self._size.users, self._size.items):
            steps.append(("max_items", round(1.5 * params["max_items"])))
        stem = configuration.name.removesuffix("-refined")
        for key, value in steps:
            if value != params[key]:
                yield self.variant(parent, {key: value}, f"{stem}-refined")

    def blend(self, leaders: Sequence[Entrant], most_work: float) -> tuple[Entrant, Entrant] | None:
        """A blend of the leaders, and its best member. The dearest are left out until it is affordable."""
        if self._size.ratings > MOST_BLENDED_PAIRS:
            return None
        members = [it for it in leaders if not it.configuration.tune]
        while len(members) >= 2:
            chosen = members[:BLEND_MEMBERS]
            fitting = sum(it.fit_work for it in chosen) + self._blend_learning
            once = sum(it.work for it in chosen) + self._blend_scoring
            # A second fold to learn the weights on gains a little, and is taken where it costs little.
            folds = 2 if 3 * (once + 2 * fitting) <= most_work else 1
            if (work := once + folds * fitting) <= most_work:
                entries = [it.configuration.model_dump(include={"name", "use", "params"}) for it in chosen]
                params = {"members": entries, "windows": folds}
                folder = chosen[0].configuration.folder
                blend = Configuration(name="Blend", use="Blend", params=params, folder=folder)
                return Entrant(blend, work, work), chosen[0]
            members.remove(max(chosen, key=lambda it: it.work))
        return None

    def _side(self, configuration: Configuration) -> float:
        """The side of a dense model's matrix, or 0 for any other model."""
        return min(configuration.params.get("max_items") or 0, self._size.users, self._size.items)
