"""The advisor's answer. `Advice.to_dict()` is what `recommend --json` prints and what its page shows."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from yaml.representer import Representer, SafeRepresenter

from cf4cf_cli.advisor.scorecards import Answer, Segment, WindowScore
from cf4cf_cli.baselevel.estimates import Estimate
from cf4cf_cli.datasets.reading import ReadOptions

Stop = Literal["settled", "budget", "interrupted", "no trials"]


class AdvisedConfig(dict[str, Any]):
    """A config entry that gives `fit` the settings of its test too, as an entry has no key for a horizon."""

    context: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"config": dict(self)} | (self.context or {})


# PyYAML takes no subclass for a plain mapping, and these entries are meant to go into a study's config.
for _representer in SafeRepresenter, Representer:
    _representer.add_representer(AdvisedConfig, SafeRepresenter.represent_dict)


@dataclass(frozen=True)
class Baseline:
    """The trivial method that did best in the trials, on the test rows."""

    algorithm: str  # MostPopular, Trending or BuyAgain; or GA for the mean rating
    config: dict[str, Any]
    score: float
    gain: Estimate | None  # the pick's improvement as a share of `score`; None if either scores 0
    metrics: dict[str, Estimate]
    new_users: Segment
    returning_users: Segment
    windows: list[WindowScore]

    @property
    def in_words(self) -> str:
        half_life = self.config["params"].get("half_life")
        return (
            "the mean rating"
            if self.algorithm == "GA"
            else self.algorithm + f" (half-life {half_life})" * bool(half_life)
        )


@dataclass(frozen=True)
class Candidate:
    algorithm: str
    config: dict[str, Any]
    basis: Literal["measured", "predicted", "failed"]
    trials: int
    score: float | None  # over its trials, which is not comparable with the final score
    # The share of the pick's score that it is expected to lose. Once there are trials, only a measured
    # candidate has one, and it is below 0 only where the pick won by being simpler.
    behind: float | None
    ties: bool  # it was measured beside the pick, and the difference is within noise
    fit_seconds: float  # on all the data: scaled from its trials, or predicted
    reason: str  # why it failed
    windows: list[WindowScore]  # of its trials


@dataclass(frozen=True)
class Advice(Answer):
    algorithm: str
    params: dict[str, Any]  # defaults included
    config: dict[str, Any]  # an entry for `baselevel.algorithms` that rebuilds the pick
    settings: dict[str, Any]  # what else its fit depends on: positives, exclude_seen, seed and the horizon
    task: str
    metric: str
    score: Estimate | None  # on rows that played no part in the choice; None if it was not measured
    metrics: dict[str, Estimate]
    test_users: int
    new_users: Segment | None
    returning_users: Segment | None
    windows: list[WindowScore]  # of the test
    baseline: Baseline | None
    why: list[str]  # what the pick leans on, and what it buys over a simpler one
    fit_seconds: float
    ranking: list[Candidate]  # the pick, then the others, best first
    selector: str
    split: str  # holdout, temporal, rolling, leave-last-out or given
    tested_on: str  # in words
    horizon: str | None
    trial_windows: list[WindowScore]  # with the baseline's scores
    protocol: list[str]  # in sentences
    data: dict[str, Any]  # users, items, ratings, feedback
    reading: list[str]  # the columns, and the rows that were left out
    activity: dict[str, list] | None  # the rows over time
    sampled_users: float  # the share of the users that the trials and the score are from
    similar: list[str]  # known datasets, nearest first
    notes: list[str]  # caveats, as sentences
    stopped: Stop
    trials: int
    trial_seconds: float  # CPU time of the metafeatures and the trials: the cost of choosing
    seconds: float  # wall time of everything
    read_options: dict[str, Any] = field(default_factory=dict)  # those that were set

    def for_refitting(self, options: ReadOptions) -> Self:
        """With the options that the data was read by, and configs that are fitted as they were tested."""
        read_options = options.to_dict()

        def advised(holder: Any) -> Any:
            config = AdvisedConfig(holder.config)
            config.context = {"settings": self.settings, "read_options": read_options}
            return replace(holder, config=config)

        return replace(
            advised(self),
            baseline=self.baseline and advised(self.baseline),
            ranking=list(map(advised, self.ranking)),
            read_options=read_options,
        )

    def __str__(self) -> str:
        from cf4cf_cli.advisor.text import advice_text

        return advice_text(self)
