"""Names and numbers as a reader wants them. A number that is missing becomes an empty string."""

import math
import re

import pandas as pd

_ACRONYM = re.compile(r"(auc|ndcg|map|mrr|rmse|n?mae)(@\d+)?")


def printable(name: object) -> str:
    """Without line breaks and control characters, which neither SVG nor LaTeX can hold."""
    return "".join(character if character.isprintable() else " " for character in str(name))


def metric_name(metric: str) -> str:
    return metric.upper() if _ACRONYM.fullmatch(metric) else metric


def number(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, f"z{style}").replace("-", "−")


def interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{number(low, '.2f')} to {number(high, '.2f')}"


def percent(share: float) -> str:
    """A small share keeps its digits, so that a loss is never shown as none."""
    if 0 < share < 0.0001:
        return "<0.01%"
    size = abs(share)
    return number(share, ".0%" if size == 0 or size >= 0.1 else ".1%" if size >= 0.01 else ".2%")


def score(value: float) -> str:
    return number(value, ".4f" if abs(value) < 100 else ",.1f")


def chance(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def held_out(holdout: str) -> str:
    return f"one {holdout} held out"


def families(count: int) -> str:
    return "1 family" if count == 1 else f"{count:,} families"


def dates(windows: pd.DataFrame) -> pd.DataFrame:
    """The `start` and `end` of windows as text, with the time of day only if one of them needs it."""
    ends = windows[["start", "end"]]
    times = pd.concat([ends["start"], ends["end"]]).dropna()
    style = (
        "%Y-%m-%d"
        + " %H:%M" * bool((times != times.dt.normalize()).any())
        + ":%S" * bool(times.dt.second.any())
    )
    return ends.assign(**{name: ends[name].dt.strftime(style).fillna("") for name in ends})
