"""Finished runs, one file each, named by their keys.

A file has three parts: a line with the checksum of the rest, a line of JSON, and the outcome's arrays as one
Zstandard frame. The JSON can be read alone, so a survey of many thousand runs is quick.
"""

import io
import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cf4cf_cli.algorithms.adapters.sources import Source
from cf4cf_cli.baselevel.outcomes import Errors, Outcome, Ranks, RunResult
from cf4cf_cli.execution.job import TracedResult
from cf4cf_cli.files import FORMAT_VERSION, replacing

_OUTCOMES = {kind.__name__: kind for kind in (Ranks, Errors)}


class Stored(NamedTuple):
    record: RunResult  # without its outcome
    stamp: tuple[int, int]  # the file's size and time; where they are unchanged, it is not read again

    @property
    def written(self) -> float:
        """In seconds since the epoch."""
        return self.stamp[1] / 1e9


def _encode(result: RunResult) -> bytes:
    import pyarrow

    arrays, record = io.BytesIO(), vars(result).copy()
    outcome = record.pop("outcome")
    for array in outcome or ():
        np.save(arrays, array, allow_pickle=False)
    header = {
        "format": FORMAT_VERSION,
        "record": record,
        "outcome": outcome and type(outcome).__name__,
        "bytes": arrays.tell(),
    }
    body = json.dumps(header).encode() + b"\n" + pyarrow.compress(arrays.getvalue(), "zstd", asbytes=True)
    return _checksum(body) + b"\n" + body


def _decode(record: dict[str, Any]) -> RunResult:
    if "cause" not in record:  # release 1 named only the limit that a run had met
        met = record.pop("stopped_by")
        cause = "memory" if "memory" in met else "time" if met else "unknown"
        record |= {
            "cause": None if record["status"] == "ok" else cause,
            "limit": next(iter(met.values()), None),
        }
    if sources := record.pop("sources", None):
        return TracedResult(**record, sources=[Source(*source) for source in sources])
    return RunResult(**record)


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)


class RunStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.run"

    def put(self, key: str, result: RunResult) -> None:
        # No fsync: a file that a power cut truncates fails its checksum, and its run is redone.
        with replacing(self.path(key)) as partial:
            partial.write_bytes(_encode(result))

    def survey(self, keys: Iterable[str], verify: bool = False) -> dict[str, Stored]:
        """The runs that are stored. `verify` reads each to its end, so that it misses no damage."""
        found = {key: self._look_up(key, verify) for key in keys}
        return {key: stored for key, stored in found.items() if stored}

    def outcome(self, key: str) -> Outcome:
        """The ranks or the errors of a verified run whose status is ok."""
        import pyarrow

        _, line, frame = self.path(key).read_bytes().split(b"\n", 2)
        header = json.loads(line)
        arrays = io.BytesIO(pyarrow.decompress(frame, header["bytes"], "zstd", asbytes=True))
        fields = []
        while arrays.tell() < header["bytes"]:  # an older run lacks the last fields, which have defaults
            fields.append(np.load(arrays, allow_pickle=False))
        return _OUTCOMES[header["outcome"]](*fields)

    def _look_up(self, key: str, verify: bool) -> Stored | None:
        try:
            with self.path(key).open("rb") as file:
                checksum, line = file.readline().strip(), file.readline()
                if verify and _checksum(line + file.read()) != checksum:
                    return None
                status = os.fstat(file.fileno())
            header = json.loads(line)
            if header["format"] != FORMAT_VERSION:
                return None
            return Stored(_decode(header["record"]), (status.st_size, status.st_mtime_ns))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
