"""Sizes and durations, as people write and read them."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from cf4cf_cli.errors import InputError

_BYTES = {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse_size(given: Any) -> int:
    return max(1, int(_amount(given, _BYTES | {"b": 1}, "a size with a unit, such as 500MB or 8GB")))


def parse_duration(given: Any) -> float:
    return _amount(given, _SECONDS, "a duration, such as 90s, 30m or 2h")


def _amount(given: Any, units: dict[str, int], expected: str) -> float:
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([a-z]*)", str(given).strip().lower())
    if not match or match[2] not in units or not float(match[1]):
        raise InputError(f"'{given}' is not {expected}")
    return float(match[1]) * units[match[2]]


Size = Annotated[int, BeforeValidator(parse_size)]
Duration = Annotated[float, BeforeValidator(parse_duration)]


def show_size(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def show_duration(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 99 else f"{seconds:.2g} s"
