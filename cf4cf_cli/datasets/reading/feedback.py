"""Whether a column's numbers are ratings, counts or mere marks of events."""

import numpy as np

from cf4cf_cli.datasets.events import Feedback
from cf4cf_cli.datasets.reading import names
from cf4cf_cli.datasets.reading.options import ReadOptions, option
from cf4cf_cli.errors import InputError

_ENOUGH_ROWS = 20  # to judge values by their spread
_BY_NAME = "from the column's name"


def find_feedback(values: np.ndarray | None, title: str, options: ReadOptions) -> tuple[Feedback, str]:
    """The kind of feedback, and the reason for it. `title` is the value column's name, or empty."""
    if options.feedback or options.scale:
        return options.feedback or "explicit", "as declared"
    if values is None:
        return "events", "there is no column of ratings or counts"
    if names.is_count(title):
        return "counts", _BY_NAME
    is_named = names.is_rating(title) or bool(names.best([title], names.RATING))
    levels, counts = np.unique(values, return_counts=True)
    low, high = levels[0], levels[-1]
    if low == high == 1:
        return "events", "every value is 1"
    median = levels[np.searchsorted(np.cumsum(counts), len(values) / 2)]
    is_whole = not np.any(levels % 1)
    is_mostly_one = low >= 0 and levels[np.argmax(counts)] <= 1
    has_long_tail = high > 10 and median - low < 0.1 * (high - low)
    if has_long_tail and is_mostly_one and (high > 100 or not is_named):
        return "counts", "most values are small and a few are very large"

    if has_long_tail:
        doubt = f"half of them are at most {median:g}, which is unlike ratings"
    elif low < 0 and len(levels) > 3 and levels[1] > 0 and low != -high:
        doubt = f"only {low:g} is negative"
    elif is_named and is_whole and low == 0 and high in (5, 10):
        return "explicit", f"{_BY_NAME}; if 0 means 'not rated', set {option('missing')} to 0"
    elif is_named:
        return "explicit", _BY_NAME
    elif high > 100 or (high > 10 and not is_whole):
        doubt = "that is unlike a rating scale"
    elif is_whole and low == 1 and len(levels) > 2 and counts[0] > max(0.4 * len(values), _ENOUGH_ROWS):
        doubt = "many are 1, as among both counts and harsh ratings"
    else:
        return "explicit", "the values look like a rating scale"
    raise InputError(
        f"the values run from {low:g} to {high:g}, and {doubt}; set {option('feedback')} to explicit, counts "
        f"or events, or {option('missing')} to a value that means 'not rated'"
    )
