"""Rows of an order or event log that show no taste: those of guests, and those that undo something."""

import re

import numpy as np
import pyarrow.compute as pc

from cf4cf_cli.datasets.reading import names
from cf4cf_cli.datasets.reading.cells import Coded, is_blank, to_numpy
from cf4cf_cli.datasets.reading.columns import column_index
from cf4cf_cli.datasets.reading.options import Condition, ReadOptions, option
from cf4cf_cli.datasets.reading.rows import Sieve
from cf4cf_cli.datasets.reading.table import Table, excerpt
from cf4cf_cli.errors import InputError, suggest

_GUESTS = {"guest", "(not set)"}
_STAND_INS = r"^(guest|\(not set\)|anonymous|unknown|undefined|null|none|nan|#?n/?a|\\n|-|-1|0)$"
_ENOUGH_ROWS = 10  # to say that an id has too many
_NEGATIVE = re.compile(
    r"(return|refund|cancell?|void|fail|dislike|unlike|downvote|skipp?|hid)(e?d?|den)|no|thumbs?down"
    r"|remove(d|from\w+)?"
)


def stand_ins(ids: Coded, title: str) -> list[str]:
    """Ids that are written where there is none. `NULL` may be a real id, unless it has far too many rows."""
    found = pc.indices_nonzero(pc.match_substring_regex(ids.texts, _STAND_INS, ignore_case=True))
    # Most datasets number from 0, but shops keep it for their guests.
    suspects = {
        code: text
        for code, text in zip(to_numpy(found).tolist(), ids.texts.take(found).to_pylist(), strict=True)
        if text != "0" or "customer" in names.plain(title)
    }
    if not suspects:
        return []
    rows = np.bincount(ids.codes, minlength=len(ids.texts))
    is_real = to_numpy(pc.utf8_length(ids.texts)) > 0
    is_real[list(suspects)] = False
    if not is_real.any():
        return []
    too_many = max(_ENOUGH_ROWS, 2 * rows[is_real].max())
    return [text for code, text in suspects.items() if rows[code] > too_many or text.lower() in _GUESTS]


def type_columns(table: Table, roles: dict[str, int], options: ReadOptions) -> list[int]:
    """The columns that say what kind of event a row is."""
    if options.only:
        return [column_index(table, Condition.parse(options.only).column, "only")]
    if "value" in roles and options.feedback != "events" and not names.is_count(table.title(roles["value"])):
        return []  # the rating of a returned item is still a rating
    free = (at for at in range(table.width) if at not in roles.values())
    return [at for at in free if names.is_event_type(table.title(at))]


def sift_types(sieve: Sieve, types: Coded, label: str) -> None:
    """Keep the types that the user asks for, or else all but returns, removals and dislikes."""
    texts = types.texts.to_pylist()
    if not (only := sieve.options.only):
        for text in texts:
            if _NEGATIVE.fullmatch(names.plain(text)):
                sieve.leave_out(types.equals(text), f"'{excerpt(text)}' in {label}")
        return
    sieve.leave_out(~matching(types, only, "only", label), f"another value in {label}")


def matching(cells: Coded, text: str, key: str, label: str) -> np.ndarray:
    """The rows that meet the condition of the option `key`."""
    condition, texts = Condition.parse(text), cells.texts.to_pylist()
    wanted = {value.casefold() for value in condition.values}
    for absent in sorted(wanted - {text.casefold() for text in texts}):
        choices = [excerpt(text) for text in texts[:50] if not is_blank(text)]
        raise InputError(f"has no '{absent}' in {label} for {option(key)}; {suggest(absent, choices)}")
    return cells.where(np.array([(text.casefold() in wanted) != condition.is_negated for text in texts]))
