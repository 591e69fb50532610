"""Datasets kept as arrays that every worker maps into memory."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from cf4cf_cli.datasets.events import Events, Fingerprint, Shape
from cf4cf_cli.files import read_json, replacing, write_json

ABOUT = "about.json"
CHECKED = "checked.json"  # the arrays' stamps when their checksums last held
BLOCK_BYTES = 2**20

# A folder that was saved with other fields is of no use.
_LAYOUT = [[field.name for field in fields(Events)], list(Fingerprint._fields)]


@dataclass(frozen=True)
class Prepared:
    """A folder with a file for each array of an `Events`. Its other fields are in `about`."""

    folder: Path
    about: dict[str, Any]

    @classmethod
    def save(cls, folder: Path, events: Events, **about: Any) -> Self:
        checksums = {}
        with replacing(folder) as partial:
            partial.mkdir()
            for field in fields(events):
                value = getattr(events, field.name)
                if isinstance(value, np.ndarray) or hasattr(value, "__arrow_c_array__"):
                    file = _write_array(partial / field.name, value)
                    checksums[file.name] = _checksum(file)
                else:
                    about[field.name] = np.asarray(value).tolist()
            about |= {
                "layout": _LAYOUT,
                "fingerprint": list(events.fingerprint),
                "shape": list(events.shape),
                "checksums": checksums,
            }
            write_json(partial / ABOUT, about)
            write_json(partial / CHECKED, {"stamps": source_stamps(partial / name for name in checksums)})
        return cls(folder, read_json(folder / ABOUT) or about)

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """What `save` left in `folder`, if it is whole. Only arrays that were touched or copied are read."""
        about = read_json(folder / ABOUT)
        if not about or about.get("layout") != _LAYOUT:
            return None
        found = cls(folder, about)
        checked = {"stamps": source_stamps(folder / name for name in about["checksums"])}
        if read_json(folder / CHECKED) != checked:
            if found._damaged():
                return None
            with suppress(OSError):  # the folder may be read-only
                write_json(folder / CHECKED, checked)
        return found

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(*self.about["fingerprint"])

    @property
    def shape(self) -> Shape:
        return Shape(*self.about["shape"])

    def files(self) -> list[Path]:
        """The arrays' files, each checked against its checksum, since a failing disk changes no stamp."""
        if damaged := self._damaged():
            (self.folder / CHECKED).unlink(missing_ok=True)  # so that `find` reads them, and finds it too
            raise OSError(f"{damaged} is damaged; `cf4cf fetch` or `cf4cf run` makes it again")
        return [self.folder / name for name in self.about["checksums"]]

    def load(self) -> Events:
        arrays = {file.stem: _map_array(file) for file in self.files()}
        others = {field.name: self._field(field.name) for field in fields(Events) if field.name not in arrays}
        events = Events(**arrays, **others)
        vars(events)["fingerprint"] = self.fingerprint  # saves hashing every row again
        return events

    def _field(self, name: str) -> Any:
        value = self.about[name]
        return tuple(value) if isinstance(value, list) else value

    def _damaged(self) -> Path | None:
        expected = {self.folder / name: checksum for name, checksum in self.about["checksums"].items()}
        return next((it for it in expected if not it.is_file() or _checksum(it) != expected[it]), None)


def source_stamps(files: Iterable[Path]) -> list[list[int] | None]:
    """What changes whenever these files do. An edit can restore the size and mtime, but not the ctime."""
    found = (file.stat() if file.exists() else None for file in files)
    return [it and [it.st_size, it.st_mtime_ns, it.st_ctime_ns, it.st_ino] for it in found]


def _checksum(file: Path) -> int:
    return _read_checksum(file, repr(source_stamps([file])))


@lru_cache(maxsize=64)
def _read_checksum(file: Path, stamp: str) -> int:
    """Cached, so that a worker reads a dataset once for all of its folds."""
    total = 0
    with file.open("rb") as opened:
        while block := opened.read(BLOCK_BYTES):
            total = zlib.crc32(block, total)
    return total


def _write_array(stem: Path, array: Any) -> Path:
    """Write through Python's own file, since `np.save` does not say that a disk is full."""
    path = stem.with_suffix(".npy" if isinstance(array, np.ndarray) else ".arrow")
    with path.open("wb") as file:
        if isinstance(array, np.ndarray):
            array = np.ascontiguousarray(array)
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
            file.write(array.view(np.uint8).data)
        else:
            import pyarrow as pa

            batch = pa.record_batch([array], [stem.name])
            with pa.ipc.new_stream(file, batch.schema) as writer:
                writer.write_batch(batch)
    return path


def _map_array(file: Path) -> Any:
    if file.suffix == ".npy":
        return np.asarray(np.load(file, mmap_mode="r", allow_pickle=False))
    import pyarrow as pa

    # No threads: a forked worker has none of its parent's.
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return pa.ipc.open_stream(pa.memory_map(str(file)), options=options).read_next_batch().column(0)
