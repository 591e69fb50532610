"""A study's folder: whether it is a study's at all, and what each stage has made in it.

A study replaces and deletes files there, so none of those may be the user's.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cf4cf_cli.errors import InputError
from cf4cf_cli.files import checksum, read_json, write_json

LOG = "cf4cf.log"
_SIGNS_OF_A_STUDY = (LOG, "store/ledger.json")  # either may have been deleted
_WRITTEN = ("*.parquet", "store", "metamodel", "figures", "report.html")
_REMEDY = "give the study another 'name', or another --results"


def claim(folder: Path) -> None:
    """Make `folder` a study's, unless it holds something else under a name that a study writes."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, where the study's folder would be; {_REMEDY}")
    # Looked for first, since a command that starts at the same moment leaves its sign before anything else.
    taken = [path.name for pattern in _WRITTEN for path in sorted(folder.glob(pattern))]
    if any((folder / sign).exists() for sign in _SIGNS_OF_A_STUDY):
        return
    if taken:
        raise InputError(
            f"{folder} is not a study's folder, and its '{taken[0]}' could be overwritten; {_REMEDY}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LOG).touch()


def require_outside(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse input files that the study in `folder` could write over."""
    folder = folder.resolve()
    for file in (path.resolve() for path in inputs):
        if folder in file.parents and any(map(Path(file.relative_to(folder).parts[0]).match, _WRITTEN)):
            raise InputError(f"{file} is an input, but lies where the study writes; move it, or {_REMEDY}")


class Manifest:
    """What each stage last made, and from what. It is kept apart so that equal results are equal files."""

    def __init__(self, path: Path, folder: Path) -> None:
        self._path, self._folder = path, folder
        stored = read_json(path) or {}
        self._stages: dict[str, dict[str, Any]] = stored.get("stages", {})
        self.checksums: dict[str, str | None] = stored.get("checksums", {})  # two stages may write one file

    def outputs(self, stage: str) -> list[str]:
        return self._stages.get(stage, {}).get("outputs", [])

    def is_current(self, stage: str, inputs: str) -> bool:
        return self._stages.get(stage, {}).get("inputs") == inputs and all(
            checksum(self._folder / name) == self.checksums[name] for name in self.outputs(stage)
        )

    def record(self, stage: str, inputs: str, outputs: list[str]) -> None:
        """Record a finished stage, and remove the files that it made before but makes no longer."""
        before = self.outputs(stage)
        self._stages[stage] = {"inputs": inputs, "outputs": outputs}
        for name in set(before).difference(*map(self.outputs, self._stages)):
            if (self._folder / name).is_file():
                (self._folder / name).unlink()
            del self.checksums[name]
        self.checksums |= {name: checksum(self._folder / name) for name in outputs}
        write_json(self._path, {"stages": self._stages, "checksums": self.checksums})
