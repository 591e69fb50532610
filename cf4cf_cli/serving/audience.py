"""Whom lists are for: known users, unknown ones, and users whose newer events come with the request."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.training import NEW, Clock, Histories, TrainingSet
from cf4cf_cli.baselevel.folds import interactions
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events, opens_pair
from cf4cf_cli.datasets.reading import Reading, ReadOptions
from cf4cf_cli.datasets.timeline import DAY, SECOND
from cf4cf_cli.errors import InputError, NoRowsError
from cf4cf_cli.settings import checked


class Audience(NamedTuple):
    histories: Histories
    ids: pa.Array  # text, one for each history


class NewRows(NamedTuple):
    """Events that come with a request. What they lack is None."""

    users: np.ndarray  # positions in the audience
    items: np.ndarray  # the model's codes; a row with `NEW` in either is left out
    values: np.ndarray | None = None
    times: np.ndarray | None = None
    is_target: np.ndarray | None = None


def codes_of(ids: pa.Array, known: pa.Array) -> np.ndarray:
    """Each id's first place among the `known` ones, or `NEW`."""
    if 8 * len(ids) < len(known):  # a table of a few ids is far quicker to build than one of all
        is_wanted = pc.is_in(known, ids)
        wanted = np.from_dlpack(pc.indices_nonzero(is_wanted)).astype(np.int32)
        return np.append(wanted, np.int32(NEW))[_places(ids, known.filter(is_wanted))]
    return _places(ids, known)


def _places(ids: pa.Array, known: pa.Array) -> np.ndarray:
    places = pc.index_in(ids, known)
    codes = np.frombuffer(places.buffers()[1] or b"", np.int32, len(places)).copy()
    if places.null_count:
        codes[np.from_dlpack(places.is_null().cast(pa.uint8())).view(bool)] = NEW
    return codes


def read_history(
    read: Callable[[ReadOptions], Reading],
    saved: ReadOptions,
    date_order: str | None,
    given: ReadOptions,
    train: TrainingSet,
) -> Reading | None:
    """Read events as the model's own were read or, if that fails, as a table that has nothing but events.

    A quiet day has no usable rows, which gives None. One day's dates may not show whether the day comes
    first, so `date_order` is that of the model's own.
    """
    own = {"feedback": train.all_rows.feedback} | given.model_dump(exclude_unset=True)
    dates = {"date_format": date_order}
    try:
        return read(checked(ReadOptions, dates | saved.model_dump(exclude_defaults=True) | own))
    except InputError as error:
        plain = saved.model_dump(include={"scale", "missing", "since"}) | own
        for options, roles in (plain, {"value"}), (own | {"feedback": "events"}, set[str]()):
            with suppress(InputError):
                [file] = (reading := read(checked(ReadOptions, dates | options))).files
                # The model's options may have been meant for any other column.
                if not file.unused and file.columns.keys() & {"value"} <= roles:
                    return reading
        if isinstance(error, NoRowsError):
            return None
        raise


def new_rows(reading: Reading, ids: pa.Array, train: TrainingSet, task: str) -> NewRows:
    """The rows of a history, for the users with these ids."""
    events, file = reading.events, reading.files[0]
    has_values = "value" in file.columns or bool((events.values != 1).any())
    if task == "rating" and not has_values:
        raise InputError(f"{file.name} has no ratings, which a model of ratings needs; add their column")
    return NewRows(
        codes_of(events.user_ids, ids)[events.users],
        codes_of(events.item_ids, train.all_rows.item_ids)[events.items],
        events.values if has_values else None,
        events.times,
        events.is_target,
    )


def updated_histories(
    train: TrainingSet, protocol: EvaluationProtocol, users: np.ndarray, new: NewRows, ids: pa.Array
) -> Histories:
    """The trained histories of `users`, who may be `NEW`, with the new rows added."""
    old = train.all_rows
    is_usable = (new.users != NEW) & (new.items != NEW)
    new = NewRows(*(it if it is None else it[is_usable] for it in new))  # type: ignore[arg-type]
    scale, size = train.shared("scale", lambda: old.rating_scale), len(new.users)
    if new.values is None:  # without a rating, an item counts as liked
        least = 1 if isinstance(protocol.positives, str) else max(1, protocol.positives)
        new = new._replace(values=np.full(size, scale[1] if scale else least, np.float32))
    elif scale:
        new = new._replace(values=new.values.clip(*scale))
    clock = train.clock
    if clock is None:
        new = new._replace(times=None)
    elif new.times is None:
        new = new._replace(times=np.full(size, clock.now + SECOND))
    if old.is_target is None or new.is_target is None:
        new = new._replace(is_target=None if old.is_target is None else np.zeros(size, bool))
    if clock and new.times is not None:
        # The present moves to the latest event, but not to a stray date in the future.
        is_past = new.times <= max(clock.now, time.time() * SECOND) + DAY
        clock = clock._replace(now=int(new.times.max(initial=clock.now, where=is_past)))
    rows, is_changed = _joined(old, users, new)
    rows = replace(rows, n_users=len(users), n_items=train.n_items, user_ids=ids)
    return GivenHistories(*interactions(rows, protocol, scale), users, (users != NEW) & ~is_changed, clock)


@dataclass(eq=False)
class GivenHistories(Histories):
    matrix: csr_matrix
    excluded: csr_matrix
    rows: Events
    users: np.ndarray
    is_trained: np.ndarray
    clock: Clock | None


def _joined(old: Events, users: np.ndarray, new: NewRows) -> tuple[Events, np.ndarray]:
    """The old rows of `users` and the new ones in one order, and which of the users gained a row.

    A new row with the user, the item and the time of an old one is that row again, and is left out.
    Without times, only a rating can be known again.
    """
    firsts, ends = (np.searchsorted(old.users, users.astype(np.int32), side) for side in ("left", "right"))
    counts = ends - firsts
    taken = np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)
    both: dict[str, Any] = {
        name: np.concatenate([getattr(old, name)[taken], column], dtype=getattr(old, name).dtype)
        for name, column in zip(new._fields[1:], new[1:], strict=True)
        if column is not None
    }
    both["users"] = np.concatenate([np.repeat(np.arange(len(users)), counts), new.users], dtype=np.int32)
    order = np.lexsort([both[name] for name in ("times", "items", "users") if name in both])
    if ("times" in both or old.feedback == "explicit") and len(taken):
        is_first = opens_pair(both["users"][order], both["items"][order])
        if "times" in both:
            is_first[1:] |= np.diff(both["times"][order]) != 0
        moments, is_old = np.cumsum(is_first) - 1, order < len(taken)
        follows_old = is_old[is_first][moments]
        if "is_target" in both:  # unless it is the first hit, such as a purchase on the day of a view
            is_hit = both["is_target"][order]
            follows_old &= ~is_hit | np.isin(moments, moments[is_hit & is_old])
        if old.feedback == "explicit":  # unless it corrects the rating
            values = both["values"][order]
            follows_old[1:] &= values[1:] == values[:-1]
        order = order[is_old | ~follows_old]
    both = {name: column[order] for name, column in both.items()}
    is_changed = np.bincount(both["users"], minlength=len(users)) > counts
    return replace(old, **both, file_rows=None), is_changed
