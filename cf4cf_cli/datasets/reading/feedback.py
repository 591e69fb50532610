"""Whether the values are ratings, counts or mere marks of events, and which of them cannot be such."""

import numpy as np

from cf4cf_cli.datasets.events import Feedback
from cf4cf_cli.datasets.reading import names
from cf4cf_cli.datasets.reading.options import ReadOptions, option
from cf4cf_cli.datasets.reading.rows import Rows
from cf4cf_cli.datasets.reading.table import naming
from cf4cf_cli.errors import InputError

_BY_NAME = "from the column's name"


def settle_feedback(parts: list[Rows], options: ReadOptions, everywhere: str) -> tuple[Feedback, str]:
    """The kind of feedback, and the reason for it. Values that do not fit it are left out or refused."""
    if not (valued := [(part, part.values) for part in parts if part.values and part.kept.any()]):
        return options.feedback or "events", "there is no column of ratings or counts"
    levels, places = np.unique(np.concatenate([part.levels for part, _ in valued]), return_inverse=True)
    rows = [np.bincount(values.codes[part.kept], minlength=len(part.levels)) for part, values in valued]
    counts = np.bincount(places, np.concatenate(rows))
    levels, counts = levels[counts > 0], counts[counts > 0]
    with naming(everywhere):
        feedback, reason = _find_feedback(levels, counts, parts[0].roles["value"].title, options)
    low, high = options.scale or _usual_range(levels, counts)
    why = f"a rating outside {'' if options.scale else 'the usual '}{low:g} to {high:g}"
    remedy = f"widen {option('scale')} if it is a rating, or set {option('missing')} if it means 'unrated'"
    for part, values in valued:
        if feedback == "explicit":
            with naming(part.table.name):
                is_stray = (part.levels < low) | (part.levels > high)
                part.refuse(values.where(is_stray), why, values.text, remedy)
        else:
            part.leave_out(values.where(part.levels < 0), "a negative count, such as a return")
            part.leave_out(values.where(part.levels == 0), "a count of 0")
    return feedback, reason


def _usual_range(levels: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The range of the ratings without their strays. `counts` says how many rows have each level.

    A rare level alone is no stray. It must lie past the top of a usual scale that the other ratings fill, set
    off from it by a gap or by a fall to a fiftieth. A code such as 99 or -1 is a stray however common it is.
    """
    low, high, few = levels[0], levels[-1], max(counts.sum() // 50, counts.sum() >= 12)
    for top in (1, 5, 10, 100):
        inside, n_past = np.count_nonzero(levels <= top), counts[levels > top].sum()
        if inside > 1 and n_past and levels[inside - 1] >= 0.8 * top:
            is_code = inside == len(levels) - 1 > 2 and high > 4 * top
            is_fall = levels[inside - 1] == top and 50 * n_past <= counts[inside - 1]
            if is_code or (n_past <= few and (levels[inside] > top + 1 or is_fall)):
                high = levels[inside - 1]
                break
    is_code = (
        low < 0 and low != -high and len(levels) > 3 and (levels[1] > 0 or (levels[1] == 0 and high >= 5))
    )
    return float(levels[int(is_code)]), float(high)


def _find_feedback(
    levels: np.ndarray, counts: np.ndarray, title: str, options: ReadOptions
) -> tuple[Feedback, str]:
    if options.feedback or options.scale:
        return options.feedback or "explicit", "as declared"
    if names.is_count(title):
        return "counts", _BY_NAME
    if (low := levels[0]) == (high := levels[-1]) == 1:
        return "events", "every value is 1"
    is_named, is_whole = names.is_rating(title) or names.best([title], names.RATING), not np.any(levels % 1)
    median = levels[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    has_long_tail = high > 10 and median - low < 0.1 * (high - low)
    has_strays = _usual_range(levels, counts)[1] < high and counts[0] < 0.4 * counts.sum()
    is_mostly_one = low >= 0 and levels[np.argmax(counts)] <= 1 and not has_strays
    if has_long_tail and is_mostly_one and (high > 100 or not is_named):
        return "counts", "most values are small and a few are very large"
    if has_long_tail and not (is_named and has_strays):
        doubt = f"half of them are at most {median:g}, which is unlike ratings"
    elif is_named:
        may_lack = bool(is_whole and low == 0 and high in (5, 10))
        return "explicit", _BY_NAME + f"; if 0 means 'not rated', set {option('missing')} to 0" * may_lack
    elif high > 100 or (high > 10 and not is_whole):
        doubt = "that is unlike a rating scale"
    elif is_whole and low == 1 and len(levels) > 2 and counts[0] > max(0.4 * counts.sum(), 20):
        doubt = "many are 1, as among both counts and harsh ratings"
    else:
        return "explicit", "the values look like a rating scale"
    raise InputError(
        f"the values run from {low:g} to {high:g}, and {doubt}; set {option('feedback')} to explicit, counts "
        f"or, if they are neither, events, or {option('missing')} to a value that means 'not rated'"
    )
