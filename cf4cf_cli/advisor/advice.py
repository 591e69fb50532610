"""The advisor's answer. `Advice.to_dict()` is what `recommend --json` prints and what its page shows."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from cf4cf_cli.baselevel.estimates import Estimate

Stop = Literal["settled", "budget", "interrupted", "no trials"]


@dataclass(frozen=True)
class Baseline:
    algorithm: str  # MostPopular, or GA for the mean rating
    score: float
    gain: Estimate | None  # the pick's improvement as a share of `score`; None if that is 0

    @property
    def in_words(self) -> str:
        return "the mean rating" if self.algorithm == "GA" else self.algorithm


@dataclass(frozen=True)
class Candidate:
    algorithm: str
    config: dict[str, Any]
    basis: Literal["measured", "predicted", "failed"]
    trials: int
    score: float | None  # the mean over its trials, which is not comparable with the final score
    behind: float | None  # the share of the pick's score that it is expected to lose, if the selector can say
    ties: bool  # it was measured beside the pick, and the difference is within noise
    fit_seconds: float  # on all the data: scaled from its trials, or predicted
    reason: str  # why it failed


@dataclass(frozen=True)
class Advice:
    algorithm: str
    params: dict[str, Any]  # defaults included
    config: dict[str, Any]  # an entry for `baselevel.algorithms` that rebuilds the pick
    task: str
    metric: str
    score: Estimate | None  # on rows that played no part in the choice; None if it was not measured
    test_users: int
    baseline: Baseline | None
    fit_seconds: float
    ranking: list[Candidate]  # best first, so the pick leads
    selector: str
    split: str  # holdout, temporal, leave-last-out or given
    tested_on: str  # in words, such as "the latest 10% of the rows"
    data: dict[str, Any]  # users, items, ratings, feedback
    sampled_users: float  # the share of the users that the trials and the score are from
    similar: list[str]  # known datasets, nearest first
    notes: list[str]  # caveats, as sentences
    stopped: Stop
    trials: int
    trial_seconds: float  # CPU time of the metafeatures and the trials: the cost of choosing
    seconds: float  # wall time of everything

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
