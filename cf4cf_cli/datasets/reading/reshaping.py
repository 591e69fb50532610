"""Forms with many items in a row, a wide matrix and lists in cells, as one row for each item."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf4cf_cli.datasets.reading import cells, names
from cf4cf_cli.datasets.reading.cells import LIST_MARK, Categorical, encode, matching, to_arrow
from cf4cf_cli.datasets.reading.columns import ENOUGH_ROWS, Column, column_index
from cf4cf_cli.datasets.reading.formats import frame_table
from cf4cf_cli.datasets.reading.options import ReadOptions, option
from cf4cf_cli.datasets.reading.table import Table, excerpt
from cf4cf_cli.errors import InputError

_LIST_MARKS = "|;,\n\t"
_NAMED_MARKS = {"space": " ", "tab": "\t", "newline": "\n"}
_PRINTED = r"(?s:\[.*\]|\{.*\}|c?\(.*\))"
_GAP = "nan|NaN|None|null|NULL|NA|<NA>"  # as Python, R and databases print a missing list or element
_LONG_FORM = {"user_column": 1, "item_column": 2, "value_column": 3, "item_separator": "none"}


def melted(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """A wide matrix as a long table, and the options that read it. Without labels, ids count from 1."""
    first, header = Column(table, 0), table.header
    is_named = header and (names.best([first.title], names.USER) or names.plain(first.title) in ("", "id"))
    has_words = not all(cells.is_number(cell) or cells.is_blank(cell) for cell in first.distinct)
    labels = [0] if (is_named or has_words) and not options.skip_columns else []
    labels = [column_index(table, options.user_column, "user_column")] if options.user_column else labels
    if not (item_columns := [at for at in range(options.skip_columns, table.width) if at not in labels]):
        raise table.puzzle(f"has no columns left for items; lower {option('skip_columns')}")
    columns = table.load(item_columns + labels)
    users = encode(columns.pop() if labels else to_arrow(np.arange(len(columns[0])) + 1))
    items = encode(pa.array([header[at] for at in item_columns] if header else range(1, len(columns) + 1)))
    if len({column.type for column in columns}) > 1:
        columns = [pa.chunked_array([encode(column).decoded()]) for column in columns]
    values = encode(pa.chunked_array([chunk for column in columns for chunk in column.chunks]))
    is_gap = values.map(cells.is_blank)
    if options.missing is None and not is_gap.any() and options.feedback in (None, "explicit"):
        raise table.puzzle(f"has no empty cells; set {option('missing')} to the value that means 'not rated'")
    is_gap |= cells.numbers(values.texts, options.decimal) == options.missing
    item_at, user_at = np.divmod(filled := np.flatnonzero(~values.where(is_gap)), len(users.codes))
    arrays = [it.decoded() for it in (users.take(user_at), items.take(item_at), values.take(filled))]
    frame = pa.table(arrays, ["each row", "each column", "each cell"]).to_pandas()
    long = frame_table(frame, f"a wide matrix in {table.format}")
    long = replace(long, place=lambda row: table.place(user_at[row]), name=table.name, dropped=table.dropped)
    return long, options.model_copy(update=_LONG_FORM)


def exploded(items: Categorical, title: str, given: str | None) -> tuple[Categorical, np.ndarray] | None:
    """If the cells are lists: their elements, and for each the row that it came from."""
    texts = items.texts
    may_list = given or _is_varied(items, title) or matching(texts, rf"[{LIST_MARK}{_LIST_MARKS} \[]").any()
    if given == "none" or not may_list:
        return None
    is_printed = matching(texts, f"^({_PRINTED}|{_GAP}|)$").mean() > 0.9  # GUIDs have brackets too
    if is_printed := is_printed and (given or names.is_item_list(title) or matching(texts, r"[\s,\[]").any()):
        bare = r"[^,\s][^,]*" if matching(texts, ",").any() else r"\S+"
        texts = pa.array([LIST_MARK.join(_printed_list(text, bare)) for text in texts.to_pylist()])
    is_marked = is_printed or matching(texts, LIST_MARK).any()
    if not (separator := LIST_MARK if is_marked else given or _separator(items, title)):
        return None
    lists = pc.split_pattern(texts, _NAMED_MARKS.get(separator, separator)).take(to_arrow(items.codes))
    elements, remedy = encode(lists.flatten()), "rewrite it with a row for each item"
    if matching(elements.texts, r"^[\w-]+:\d(\.\d+)?$|^\d+ ?[x×] | [x×] ?\d+$").mean() > 0.9:
        raise InputError(f"lists items with values, such as '{excerpt(elements.text(0))}'; {remedy}")
    if is_printed and elements.equals("...").any():
        raise InputError(f"has lists that were cut short with '...' when they were printed; {remedy}")
    if (is_cut := matching(elements.texts, r"[\[({][^\])}]*$")).mean() > 0.1:
        piece = excerpt(elements.texts[int(is_cut.argmax())].as_py())
        raise InputError(f"has lists that split inside brackets, as at '{piece}'; {remedy}")
    parents = cells.to_numpy(pc.list_parent_indices(lists))
    gaps = _GAP + "|0" * _is_padded(elements.equals("0"), parents)
    return Categorical(elements.codes, pc.replace_substring_regex(elements.texts, f"^({gaps})$", "")), parents


def _is_padded(is_zero: np.ndarray, parents: np.ndarray) -> bool:
    """Whether zeros fill lists up to one length, as for a sequence model: they lie only at the ends."""
    lengths = np.bincount(parents)
    if not is_zero.any() or lengths.min() < lengths.max():
        return False
    steps = np.diff(is_zero.reshape(len(lengths), -1).astype(np.int8))
    return bool(np.bincount(parents, is_zero).max() > 1 and (steps.min() >= 0 or steps.max() <= 0))


def _is_varied(items: Categorical, title: str) -> bool:
    """Whether cells are named as lists are, or repeat as seldom. Items come again and again."""
    return names.is_item_list(title) or len(items.texts) > max(ENOUGH_ROWS, 0.9 * len(items.codes))


def _printed_list(text: str, bare: str) -> list[str]:
    """The elements of a list as Python, JSON, numpy, R or a database prints it. `bare` fits unquoted ones."""
    if not re.fullmatch(_PRINTED, text):
        return [text]
    inside = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", text.removeprefix("c")[1:-1])
    return ["".join(found) for found in re.findall(rf"'([^']*)'|\"([^\"]*)\"|({bare})", inside)]


def _separator(items: Categorical, title: str) -> str | None:
    """In lists, what comes later in one cell comes first in another. In names and codes it seldom does."""
    some, is_plural = items.texts[:20_000].to_pylist(), names.is_item_list(title)
    is_varied, joined = _is_varied(items, title), " ".join(some)
    # Other marks are more common inside one id than between two.
    others = [mark for mark, _ in Counter(re.findall(r"[^\w\s]+|_", joined)).most_common(3 * is_varied)]
    for mark in filter(joined.__contains__, [*_LIST_MARKS, *others, " "]):
        lists = list(filter(None, ([it.strip() for it in cell.split(mark) if it.strip()] for cell in some)))
        if (n_long := sum(len(parts) > 1 for parts in lists)) < (1 if is_plural else 3):
            continue
        firsts, later = {parts[0] for parts in lists}, [part for parts in lists for part in parts[1:]]
        recurring, n_lengths = np.mean([part in firsts for part in later]), len(set(map(len, lists)))
        if n_long < len(lists) / 10 and (recurring < 0.9 or mark not in _LIST_MARKS):
            continue  # a few names, such as `Paris, Texas`
        are_codes = all(map(cells.is_code, [*firsts, *later]))
        is_usual = mark in _LIST_MARKS or (is_plural and mark in "/+ ") or (mark == " " and are_codes)
        if not is_usual and mark != " " and n_lengths < 3:
            continue  # ids in parts, such as `12-3`
        is_likely = recurring > (0.3 if is_usual or is_varied else 0.9)  # names share words
        if is_usual and are_codes and (is_plural or (n_lengths > 2 and (recurring or mark != " "))):
            return mark
        if is_usual and is_likely and mark != " " and n_lengths > 1:
            return mark
        if is_likely or (is_usual and ((is_plural and mark != " ") or (are_codes and n_lengths > 2))):
            cell = excerpt(max(some, key=lambda it: it.count(mark)))
            word = next((word for word in _NAMED_MARKS if _NAMED_MARKS[word] == mark), mark)
            remedy = f"set {option('item_separator')} to '{word}' for lists, or else to 'none'"
            raise InputError(f"'{cell}' may be one item or a list; {remedy}")
    return None
