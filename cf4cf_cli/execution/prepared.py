"""Cleaned datasets, kept as arrays that every worker maps into memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cf4cf_cli.datasets.events import ROW_FIELDS, Events, Fingerprint, Shape
from cf4cf_cli.files import read_json, replacing, write_json

ABOUT = "about.json"


@dataclass(frozen=True)
class Prepared:
    folder: Path
    about: dict[str, Any]

    @classmethod
    def save(cls, folder: Path, ratings: Events, **about: Any) -> Self:
        with replacing(folder) as partial:
            partial.mkdir()
            for name in ROW_FIELDS:
                if (array := getattr(ratings, name)) is not None:
                    np.save(partial / f"{name}.npy", array, allow_pickle=False)
            about |= {
                "fingerprint": ratings.fingerprint,
                "shape": ratings.shape,
                "feedback": ratings.feedback,
                "scale": ratings.scale and [float(end) for end in ratings.scale],
                "arrays": _array_stamps(partial),
            }
            write_json(partial / ABOUT, about)
        return cls(folder, read_json(folder / ABOUT) or about)

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """What `save` left in `folder`, unless it has been touched since."""
        about = read_json(folder / ABOUT)
        return cls(folder, about) if about and about["arrays"] == _array_stamps(folder) else None

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(*self.about["fingerprint"])

    @property
    def shape(self) -> Shape:
        return Shape(*self.about["shape"])

    @property
    def scale(self) -> tuple[float, float] | None:
        return self.about["scale"] and tuple(self.about["scale"])

    def load(self) -> Events:
        arrays: dict[str, Any] = {
            Path(name).stem: np.asarray(np.load(self.folder / name, mmap_mode="r", allow_pickle=False))
            for name in self.about["arrays"]
        }
        users, items, _ = self.shape
        ratings = Events(
            **arrays, n_users=users, n_items=items, feedback=self.about["feedback"], scale=self.scale
        )
        vars(ratings)["fingerprint"] = self.fingerprint  # saves hashing every row again
        return ratings


def source_stamps(files: Iterable[Path]) -> list[list[int] | None]:
    """What changes whenever these files do. An edit can restore the size and mtime, but not the ctime."""
    found = (file.stat() if file.exists() else None for file in files)
    return [it and [it.st_size, it.st_mtime_ns, it.st_ctime_ns, it.st_ino] for it in found]


def _array_stamps(folder: Path) -> dict[str, list[int]]:
    found = {file.name: file.stat() for file in sorted(folder.glob("*.npy"))}
    return {name: [status.st_size, status.st_mtime_ns] for name, status in found.items()}
