"""A study's folder: whether it is a study's at all, and what each stage has made in it.

A study replaces and deletes files there, so none of those may be the user's.
"""

from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path
from typing import Any

from cf4cf_cli.errors import InputError
from cf4cf_cli.files import PARTIAL, checksum, files_in, naming_errors, read_json, write_json
from cf4cf_cli.study.artifacts import is_table

LOG = "cf4cf.log"
MARKER = ".cf4cf-study"
MANIFEST = "store/ledger.json"
_WRITTEN = ("*.parquet", "store", "metamodel", "figures", "report.html")
_REMEDY = "give the study another 'name', or another --results"

DIGEST = "[0-9a-f]" * 32  # a glob for the names of stored runs and datasets
_IN_A_STORE = ("lock", "holder.json", f".*.json{PARTIAL}", f"runs/*{DIGEST}*", f"datasets/*{DIGEST}*/*")


def claim(folder: Path) -> None:
    """Mark `folder` as a study's, unless it holds something else under a name that a study writes.

    The log proves nothing, since a shell's redirection can make one anywhere.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, where the study's folder would be; {_REMEDY}")
    # Listed first, since a command that starts at the same moment leaves the marker before anything else.
    taken = [path for pattern in _WRITTEN for path in sorted(folder.glob(pattern))]
    if (folder / MARKER).exists():
        return
    if not read_json(folder / MANIFEST) and (foreign := next(filterfalse(_is_by_a_study, taken), None)):
        raise InputError(
            f"{folder} is not a study's folder, and its '{foreign.name}' could be overwritten; {_REMEDY}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    with naming_errors(folder / MARKER):
        (folder / MARKER).write_text("This folder holds the results of a cf4cf study.\n")


def _is_by_a_study(path: Path) -> bool:
    """Judge by content, for a study that has neither its marker nor its manifest."""
    if path.suffix == ".parquet":
        return is_table(path)
    if path.name == "store":
        odd = [file for file in files_in(path) if not any(map(file.match, _IN_A_STORE))]
        return not odd or (odd == [path.parent / MANIFEST] and _holds(odd[0], b'"digest"'))  # a damaged one
    if path.name == "metamodel":
        return _holds(path / "metamodel.json", b'"format_version"')
    return _holds(path.with_name("report.html"), b"<footer>Written by cf4cf ")  # figures come with it


def _holds(path: Path, text: bytes) -> bool:
    return path.is_file() and text in path.read_bytes()


def require_outside(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse input files that the study in `folder` could write over."""
    folder = folder.resolve()
    for file in (path.resolve() for path in inputs):
        if folder in file.parents and any(map(Path(file.relative_to(folder).parts[0]).match, _WRITTEN)):
            raise InputError(f"{file} is an input, but lies where the study writes; move it, or {_REMEDY}")


class Manifest:
    """What each stage last made, and from what. It is kept apart so that equal results are equal files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        stored = read_json(folder / MANIFEST) or {}
        self._stages: dict[str, dict[str, Any]] = stored.get("stages", {})
        self.checksums: dict[str, str | None] = stored.get("checksums", {})  # two stages may write one file

    def outputs(self, stage: str) -> list[str]:
        return self._stages.get(stage, {}).get("outputs", [])

    def is_current(self, stage: str, inputs: str) -> bool:
        return self._stages.get(stage, {}).get("inputs") == inputs and all(
            checksum(self._folder / name) == self.checksums[name] for name in self.outputs(stage)
        )

    def record(self, stage: str, inputs: str, outputs: list[str]) -> None:
        """Record a finished stage, and remove the files that it makes no longer, unless they were edited."""
        before = self.outputs(stage)
        self._stages[stage] = {"inputs": inputs, "outputs": outputs}
        for name in set(before).difference(*map(self.outputs, self._stages)):
            file, as_written = self._folder / name, self.checksums.pop(name)
            if file.is_file() and checksum(file) == as_written:
                file.unlink()
        self.checksums |= {name: checksum(self._folder / name) for name in outputs}
        write_json(self._folder / MANIFEST, {"stages": self._stages, "checksums": self.checksums})
