"""The Python interface: what `cf4cf recommend` and `cf4cf compare` do, from data frames."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cf4cf_cli.advisor import comparison
from cf4cf_cli.advisor.advice import Advice
from cf4cf_cli.advisor.advisor import Advisor
from cf4cf_cli.advisor.outside_lists import OutsideLists
from cf4cf_cli.advisor.request import Request, TestRequest
from cf4cf_cli.datasets.reading import read_frame
from cf4cf_cli.errors import InputError
from cf4cf_cli.serving.model import Model
from cf4cf_cli.serving.settings import parse_use, pop_read_options
from cf4cf_cli.settings import checked

if TYPE_CHECKING:
    import pandas as pd

Algorithm = str | Path | dict[str, Any] | Advice | Model


def recommend(frame: "pd.DataFrame", **options: Any) -> Advice:
    """Advise which algorithm to use on a frame with a row for each interaction.

    The options are the command's, with underscores: `horizon="30d"`, `metric="recall@20"`,
    `exclude_seen=False`, `user_column="customer"` and so on. Bad data or a bad option raises a `ValueError`.
    """
    started = time.monotonic()
    read_options = pop_read_options(options)
    request = checked(Request, options)
    reading = read_frame(frame, read_options)
    return Advisor(reading.events, request, started).advise(reading.describe()).for_refitting(read_options)


def compare(
    frame: "pd.DataFrame",
    lists: "pd.DataFrame | Mapping[str, pd.DataFrame] | None" = None,
    *,
    use: Algorithm | Sequence[Algorithm] = (),
    **options: Any,
) -> comparison.Comparison:
    """Score lists and algorithms on the same test rows, such as those from `cut="2024-06-01"` on.

    `lists` is a frame with user, item, and rank or score, or several such frames by name. `use` holds
    algorithms' names, config entries, advice or models. The options are the command's, with underscores;
    those that are left out come from the first advice or model.
    """
    read_options = pop_read_options(options)
    request = checked(TestRequest, options)
    named = {} if lists is None else lists if isinstance(lists, Mapping) else {"lists": lists}
    outside = [_outside_lists(name, table) for name, table in named.items()]
    uses = [parse_use(it) for it in (use if isinstance(use, list | tuple) else [use])]
    reading = read_frame(frame, comparison.read_options_for(uses, read_options))
    return comparison.compare(reading.events, outside, uses, request, reading.describe())


def _outside_lists(name: str, frame: "pd.DataFrame") -> OutsideLists:
    import pandas as pd
    import pyarrow as pa

    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"'{name}' is a {type(frame).__name__}; give lists as a DataFrame, or several in a dict by name"
        )
    columns = [pa.array(column.astype("string").fillna(""), pa.string()) for _, column in frame.items()]
    table = pa.Table.from_arrays(columns, list(map(str, frame.columns)))
    return OutsideLists.from_table(table, name, f"the frame '{name}'")
