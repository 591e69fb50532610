"""The public datasets that a config can name. The facts are in catalogue.yaml."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from cf4cf_cli.datasets.download import RemoteFile


@dataclass(frozen=True)
class Entry:
    name: str
    family: str  # datasets of one family share a source, so a selector is also judged without all of them
    files: tuple[RemoteFile, ...]
    read: dict[str, Any]  # reading options; they always declare the feedback
    size: tuple[int, int, int] | None = None  # users, items and ratings, where known
    credit: str = ""
    terms: str = "not stated"
    note: str = ""
    conversion: str | None = None  # for a file that is not a table; see conversions.py
    item_table: RemoteFile | None = None  # titles or other facts by item


@cache
def catalogue() -> dict[str, Entry]:
    text = files(__package__).joinpath("catalogue.yaml").read_text(encoding="utf-8")
    entries = {}
    for group in yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        for name, own in group.pop("datasets").items():
            entries[name] = _entry(name, group | own | {"read": group.get("read", {}) | own.get("read", {})})
    return entries


def _entry(name: str, facts: dict[str, Any]) -> Entry:
    folder_url, instructions = facts.pop("from", None), facts.pop("by_hand", None)
    facts["files"] = tuple(
        RemoteFile(file, (folder_url + file,) if folder_url else (), sha256, instructions)
        for file, sha256 in facts["files"].items()
    )
    if table := facts.get("item_table"):
        facts["item_table"] = RemoteFile(table["name"], tuple(table.get("urls", ())), table["sha256"])
    if "size" in facts:
        facts["size"] = tuple(facts["size"])
    return Entry(name, **facts)
