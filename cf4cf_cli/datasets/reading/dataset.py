"""Joining the rows of one or more tables into a `Reading`, and checking that it is plausible."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.reading import FileAccount, Reading, cells, names
from cf4cf_cli.datasets.reading.columns import ENOUGH_ROWS, FEW_VALUES, ROLES
from cf4cf_cli.datasets.reading.feedback import settle_feedback
from cf4cf_cli.datasets.reading.formats import frame_column
from cf4cf_cli.datasets.reading.options import NO_COLUMN, ReadOptions, option
from cf4cf_cli.datasets.reading.rows import Rows
from cf4cf_cli.datasets.reading.table import Table, excerpt, naming
from cf4cf_cli.errors import InputError, NoRowsError, suggest
from cf4cf_cli.wording import counted


def read_tables(
    tables: list[Table],
    options: ReadOptions,
    n_tests: int = 0,
    frame: Any = None,
    excerpt_of: Events | None = None,
) -> Reading:
    """The last `n_tests` tables come from test files. `frame` is the data frame behind the only table."""
    parts, everywhere = [], ", ".join(table.name for table in tables)
    is_excerpt = excerpt_of is not None
    for table in tables:
        with naming(table.name):
            parts.append(Rows(table, options, excerpt_of))
            for role in sorted(set(parts[-1].roles) ^ set(parts[0].roles)):
                remedy = f"give them the same columns, or set {option(f'{role}_column')} to '{NO_COLUMN}'"
                raise InputError(f"only one of it and {tables[0].name} has a {role} column; {remedy}")
    for key, condition in () if is_excerpt else options.conditions.items():
        known = {text.casefold(): excerpt(text) for it in parts for text in it.tested[key].texts.to_pylist()}
        for value in (value for value in condition.values if value.casefold() not in known):
            hint = suggest(value, filter(None, list(known.values())[:300]))[:300]
            raise InputError(
                f"{everywhere}: has no '{value}' in '{condition.column}' for {option(key)}; {hint}"
            )
    feedback, reason = settle_feedback(parts, options, everywhere)
    dropped = dict(sum((part.table.dropped for part in parts), Counter[str]()))
    sizes, kept = [int(part.kept.sum()) for part in parts], np.concatenate([part.kept for part in parts])
    if not kept.any():
        reasons = "".join(f"; {counted(count, 'row')} with {why}" for why, count in dropped.items())
        raise NoRowsError(f"{everywhere}: has no usable rows{reasons}")

    def joined(arrays: list[Any]) -> Any:
        whole = arrays[0] if len(arrays) == 1 or arrays[0] is None else np.concatenate(arrays)
        return whole if whole is None or kept.all() else whole[kept]

    def ids(role: str) -> cells.Categorical:
        codes, texts = cells.stacked([part.ids[role] for part in parts])
        return cells.sorted_ids(cells.Categorical(joined([codes]), texts))

    with ThreadPoolExecutor(2) as pool, naming(everywhere):
        users, items = pool.map(ids, ROLES[:2])
        warnings = [] if options.wide or is_excerpt else _check_plausibility(users, items, parts[0])
    warnings += [] if is_excerpt else dict.fromkeys(it for part in parts for it in part.warnings)
    levels = [it.levels[it.values.codes] for it in parts if it.values and feedback != "events"]
    values = joined(levels) if levels else None
    span = (1.0, 1.0) if values is None else (float(values.min()), float(values.max()))
    extras = {key: joined([getattr(part, key) for part in parts]) for key in ("times", "is_target")}
    extras["in_test"] = np.repeat(np.arange(len(sizes)) >= len(sizes) - n_tests, sizes) if n_tests else None
    if options.target and not (is_excerpt or extras["is_target"].any()):
        raise InputError(f"{everywhere}: none of the rows that are kept fits {option('target')}")
    files = list(map(_account, parts))
    originals = _originals(frame, parts[0], "user", users), _originals(frame, parts[0], "item", items)
    parts.clear()  # to free their memory
    extras |= {"scale": options.scale, "user_ids": users.texts, "item_ids": items.texts}
    events = Events.build(users.codes, items.codes, values, feedback=feedback, **extras)
    return Reading(events, files, sum(sizes), dropped, span, reason, warnings, *originals)


def _account(part: Rows) -> FileAccount:
    labels = {role: part.roles[role].label for role in ROLES if role in part.roles}
    unused = [it.label for it in part.unused]
    return FileAccount(part.table.name, part.table.format, labels, unused, part.date_order)


def _originals(frame: Any, part: Rows, role: str, ids: cells.Categorical) -> Any:
    """By code, one of a frame's own values that became each id. The items of lists and matrices have none."""
    if frame is None or part.options.wide:
        return None
    given = frame.iloc[:, part.roles[role].at]
    coded = part.plain_ids(cells.encode(frame_column(given)), role)
    rows = np.zeros(len(coded.texts), int)
    rows[coded.codes] = np.arange(len(given))
    places = pc.index_in(ids.texts, coded.texts)
    return None if places.null_count else given.array.take(rows[places.to_numpy()])


def _are_unlike_items(items: cells.Categorical, part: Rows, has_rivals: bool) -> bool:
    """Whether a few items look like stars or types of events. Rivals are columns that could hold ids."""
    item, value, kinds = part.roles["item"], part.roles.get("value"), items.texts.to_pylist()
    is_named = names.best([item.title], names.ITEM)
    if len(kinds) > 2 * FEW_VALUES or (is_named and part.options.item_column):
        return False
    is_of_ten = not is_named and (has_rivals or "10" in kinds or names.is_rating(item.title))
    level = r"^(\d|10)([.,][05])?$" if is_of_ten else r"^[0-5]([.,][05])?$"
    are_stars = len(items.codes) >= ENOUGH_ROWS and len(kinds) > 2 and items.matches(level).all()
    # Five items are believable beside values that are too few to be the items themselves.
    are_believable = value and len(value.distinct) <= FEW_VALUES and not has_rivals
    return (are_stars and not are_believable) or names.are_event_types(kinds)


def _have_one_item_each(users: cells.Categorical, items: cells.Categorical) -> bool:
    one_of_each = np.zeros(len(users.texts), items.codes.dtype)
    one_of_each[users.codes] = items.codes
    return np.array_equal(one_of_each[users.codes], items.codes)


def _check_plausibility(users: cells.Categorical, items: cells.Categorical, part: Rows) -> list[str]:
    """Refuse what is hardly a log of users and items, whatever options led to it, or else give warnings."""
    user, value, n_rows = part.roles["user"], part.roles.get("value"), len(users.codes)
    rivals = [it for it in filter(None, [*part.unused, value]) if it.could_be_ids()]
    if _are_unlike_items(items, part, bool(rivals)):
        raise part.table.puzzle(
            f"the items in {part.roles['item'].label} are {excerpt(', '.join(items.texts.to_pylist()))}, "
            f"like ratings or event types; set {option('item_column')} to the items' column or, if this "
            "is it, head it 'item' and set that option to 'item'"
        )
    if len(users.texts) < ENOUGH_ROWS:
        return []
    second, most = np.sort(rows := np.bincount(users.codes))[-2:]
    if most > max(10 * second, n_rows / 20):
        busiest = excerpt(users.texts[rows.argmax()].as_py())
        remedy = f"set {option('only')} to '{excerpt(user.title) or user.at + 1}!={busiest}'"
        return [
            f"the user '{busiest}' has {most / n_rows:.0%} of the rows; if it stands for guests, {remedy}"
        ]
    is_named = names.best([user.title], names.USER[:2])
    has_rivals = any(it is not value or not part.options.value_column for it in rivals)
    if not is_named and has_rivals and _have_one_item_each(users, items):
        finding = (
            f"no id in {user.label} repeats, as if it numbered the rows"
            if most == 1
            else f"each id in {user.label} goes with only one in {part.roles['item'].label}, "
            "as an order does with its customer"
        )
        raise part.table.puzzle(
            f"{finding}; set {option('user_column')} "
            f"and {option('item_column')} or, if these are the users, head their column 'user'"
        )
    warning = f"no user in {user.label} occurs twice, so nothing shows which items go together"
    return [warning] if most == 1 else []
