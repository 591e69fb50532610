"""How a run is set up and evaluated, and the key under which it is stored."""

from typing import Any, Literal

from pydantic import Field

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.datasets.events import Feedback, Fingerprint
from cf4cf_cli.datasets.splits import Sample, Split
from cf4cf_cli.hashing import digest
from cf4cf_cli.settings import Settings

Positives = Literal["liked", "all"] | float

# Raise it whenever a change to splitting or ranking alters the scores, so that stored runs are redone.
REVISION = 2


class EvaluationProtocol(Settings):
    task: Task = "ranking"
    split: Split = Split()
    positives: Positives = "liked"  # or a least value, in the file's own units
    exclude_seen: bool = True
    max_test_users: int | None = Field(None, ge=1)  # ranks a random sample of the test users
    min_test_users: int = Field(5, ge=1)  # a fold with fewer is skipped
    sample: Sample | None = None  # for landmarkers
    list_length: int = Field(0, ge=0)  # how much of each user's list the metrics need; see `list_length`

    def describe(self, feedback: Feedback, has_targets: bool, test_rows: str = "") -> list[str]:
        """What is tested and what counts, in sentences. The first is on the test rows."""
        lines = [f"The test is {test_rows or self.split.describe()}."]
        if self.task == "rating":
            return [*lines, "Every test rating counts, those of new users and of new items too."]
        if isinstance(self.positives, float):
            lines.append(f"Only values of at least {self.positives:g} count.")
        elif self.positives == "liked" and feedback == "explicit":
            lines.append("Only ratings above the middle of the scale count.")
        if has_targets:
            lines.append("Only the target's rows are hits, and the other rows still train.")
        own = "Items that a user has hit before" if has_targets else "A user's earlier items"
        fate = "are neither listed nor hits" if self.exclude_seen else "may be listed, and count as hits"
        return [
            *lines,
            f"{own} {fate}.",
            "New users count, and get the fallback. New items count as misses for a model.",
        ]

    def identity(self, fingerprint: Fingerprint) -> dict[str, Any]:
        """All that a fold of this dataset depends on, but for its number and the seed."""
        data = fingerprint.order if self.split.kind == "leave-last-out" else fingerprint.rows
        return {"data": data, "revision": REVISION, **self.model_dump()}


def run_key(protocol: dict[str, Any], fold: int, configuration: dict[str, Any], seed: int) -> str:
    """A digest of all that a run's scores depend on. The two mappings are their `identity`."""
    return digest(protocol, fold, configuration, seed)
