"""What reading gives: the ratings, their ids, and an account of every row."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class FileAccount:
    name: str
    format: str  # such as "comma-separated text with a header"
    columns: dict[str, str]  # from user, item, value and time to the file's column
    unused: list[str]


@dataclass(frozen=True, eq=False)
class Reading:
    events: Events
    files: list[FileAccount]
    rows: int  # those that were kept, before repeats were merged
    dropped: dict[str, int]  # how many rows were left out, by reason
    value_range: tuple[float, float]  # as in the file; events count 1
    feedback_reason: str
    targets: int | None = None  # how many of the rows count as hits, if not all do

    @property
    def user_ids(self) -> "pa.Array":
        """By code. Codes follow the sorted ids, so the order of the rows plays no part."""
        return self.events.user_ids

    @property
    def item_ids(self) -> "pa.Array":
        return self.events.item_ids

    @property
    def duplicates(self) -> int:
        return self.rows - self.events.shape.ratings

    @property
    def notes(self) -> list[str]:
        """What was merged or left out."""
        notes = [f"left out {counted(count, 'row')} with {reason}" for reason, count in self.dropped.items()]
        if duplicates := self.duplicates:
            rule = "the latest rating counts" if self.events.feedback == "explicit" else "they add up"
            notes.append(f"merged {counted(duplicates, 'repeat')} of a user and item: {rule}")
        return notes

    def describe(self) -> list[str]:
        """A few lines that let a user check the reading."""
        lines = []
        for file in self.files:
            lines.append(f"{file.name}: {file.format}")
            lines.append("columns: " + ", ".join(f"{role} = {name}" for role, name in file.columns.items()))
        low, high = self.events.scale or self.value_range
        kind = {
            "explicit": f"explicit ratings from {low:g} to {high:g}",
            "counts": f"counts from {low:g} to {high:g}",
            "events": "events",
        }[self.events.feedback]
        lines.append(f"feedback: {kind} ({self.feedback_reason})")
        if self.targets is not None:
            lines.append(f"targets: {self.targets:,} of {counted(self.rows, 'row')}; only they count as hits")
        return lines + self.notes
