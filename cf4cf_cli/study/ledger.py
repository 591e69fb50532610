"""What each stage last made, and from what: the grounds for calling it up to date."""

from pathlib import Path
from typing import Any

from cf4cf_cli.files import checksum, read_json, write_json


class Ledger:
    """Kept apart from the artifacts, so that equal results are equal files."""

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

    def enter(self, stage: str, inputs: str, outputs: list[str]) -> None:
        """Record a finished stage, and remove the files that it made before but makes no longer."""
        before = self.outputs(stage)
        self._stages[stage] = {"inputs": inputs, "outputs": outputs}
        for name in set(before).difference(*map(self.outputs, self._stages)):
            if (self._folder / name).is_file():
                (self._folder / name).unlink()
            del self.checksums[name]
        self.checksums |= {name: checksum(self._folder / name) for name in outputs}
        write_json(self._path, {"stages": self._stages, "checksums": self.checksums})
