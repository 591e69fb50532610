"""Which column is which: as the user says, else by name, else by content. A doubt is never guessed away."""

import re
from collections.abc import Callable

from cf4cf_cli.datasets.reading import names
from cf4cf_cli.datasets.reading.cells import UNDECODED, encode, is_blank, is_code, is_date, is_number, is_time
from cf4cf_cli.datasets.reading.options import NO_COLUMN, ReadOptions, option
from cf4cf_cli.datasets.reading.table import Table, excerpt
from cf4cf_cli.errors import InputError, suggest

ROLES = ("user", "item", "value", "time")
FEW_VALUES = 11  # no more than a rating scale has
ENOUGH_ROWS = 30  # to judge a column by its spread


class Column:
    """What a column's name and first cells show."""

    def __init__(self, table: Table, at: int) -> None:
        self.at, self.title = at, table.header[at] if table.header else ""
        self.cells = list(filter(None, map(str.strip, table.sample(at))))  # those that are filled
        self.label = f"'{excerpt(self.title)}'" if self.title else f"column {at + 1}"
        self.distinct = set(self.cells)

    def mostly(self, test: Callable[[str], bool], share: float = 0.9) -> bool:
        cells = [cell for cell in self.cells if not is_blank(cell)]
        return bool(cells) and sum(map(test, cells)) >= share * len(cells)

    def is_numeric(self) -> bool:
        return self.mostly(is_number, 0.5)

    def has_fractions(self) -> bool:
        decimals = (cell.replace(",", ".").partition(".")[2].strip("0") for cell in self.distinct)
        return all(map(is_number, self.distinct)) and any(map(str.isdigit, decimals))

    def could_be_ids(self, fewest: int = FEW_VALUES + 1) -> bool:
        is_value = names.best([self.title], names.RATING + names.COUNT)
        is_other = is_value or names.fits(self.title, names.ATTRIBUTE)
        is_unlike = is_other or len(self.distinct) < fewest or self.has_fractions() or self.mostly(is_date)
        return bool(names.best([self.title], names.USER[:2])) or not is_unlike


class Roles:
    """`found` holds the user and item columns, and the value and time columns if there are any."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        if table.width < 2:
            raise table.puzzle(f"needs users and items, but each line is one cell; set {option('separator')}")
        self.table, self.options = table, options
        self.free = [Column(table, at) for at in range(table.width)]  # those without a role
        self.columns, self.found, self.open = list(self.free), dict[str, Column](), list(ROLES)
        for role in ROLES:
            if (given := getattr(options, f"{role}_column")) == NO_COLUMN and role in ("value", "time"):
                self.open.remove(role)
            elif given is not None:
                if (column := self.columns[column_index(table, given, f"{role}_column")]) not in self.free:
                    raise table.puzzle(f"{column.label} has two roles; change {option(f'{role}_column')}")
                self._settle(role, [column])
        (self._by_name if table.header else self._by_content)()
        if "value" not in self.found and (options.scale or options.feedback == "explicit"):
            raise table.puzzle(f"has no column of ratings; set {option('value_column')}")

    def _by_name(self) -> None:
        self._settle("user", self._named(names.USER, _is_filled) or self._named(names.USER))
        items = self._named(names.ITEM, _is_filled) or self._named(names.ITEM)
        items = items or [it for it in self.free if names.is_item_list(it.title)]
        if len(items) == 1:
            # An id goes before a name, unless it tells far fewer items apart, as a line's number does.
            rivals = (it for it in self.free if names.best([it.title], names.ITEM[:1]))
            items += [it for it in rivals if len(it.distinct) >= 1.5 * len(items[0].distinct) > 0]
        if len(items) == 1 and names.fits(items[0].title, "^comments?$") and not items[0].mostly(is_code):
            # The text of a review, if it is beside an id such as `listing_id`.
            items += [it for it in self.free if names.fits(it.title, names.THING_ID)]
        if "user" in self.open and len(items) > 1:
            raise self._doubt("user", [])
        self._settle("item", items)
        # Of several times, the event's own has no gaps and comes first, as ordering does before delivery.
        self._settle("time", sorted(self._named_times(), key=lambda it: -len(it.cells))[:1])
        self._settle("value", self._named_values())
        for role in [role for role in self.open if role in ROLES[:2]]:
            # By elimination. Users must come first, or a book's author would pass for one.
            rest = [it for it in self.free if it.title]
            if role == "item" and len(rest) > 1:
                rest = self._only_id_of_a_thing(rest)
            other = self.found.get("item" if role == "user" else "user")
            is_likely = other and len(rest) == 1 and (role == "item" or rest[0].at < other.at)
            if not is_likely or not rest[0].could_be_ids(0) or UNDECODED in rest[0].title:
                raise self._doubt(role, [])
            self._settle(role, rest)
        user = self.found["user"]
        is_stand_in = not self.options.user_column and names.is_container(user.title)
        if is_stand_in and (owners := [it for it in self.free if self._could_own(it, user)]):
            raise self._doubt("user", [*owners[:4], user])
        if "value" in self.open and self.options.feedback != "events":
            unknown = (it for it in self.free if not names.fits(it.title, names.NO_TASTE) and it.is_numeric())
            if varying := [it for it in unknown if it.distinct not in ({"0"}, {"1"})]:
                raise self._doubt("value", varying)

    def _by_content(self) -> None:
        """By custom the user comes first and the item second. The content must not speak against that."""
        for role in (guessed := [role for role in self.open if role in ROLES[:2]]):
            undated = [it for it in self.free if not it.mostly(is_date)]
            first = ([it for it in undated if not names.are_event_types(it.distinct)] or undated)[:1]
            if not first or not first[0].cells:
                raise self._doubt(role, [])
            self._settle(role, first)
        self._settle("time", [it for it in self.free if it.mostly(is_time)])
        rest = [it for it in self.free if it.cells and not it.mostly(is_time)]
        later = [it for it in rest if not names.are_event_types(it.distinct)][:1]
        for role in (it for it in reversed(guessed) if it == "item" or "value" in self.open):
            if later and len(rest) < 3 and self._is_unlike_ids(role, self.found[role], later[0]):
                raise self._doubt(role, later if role == "item" else [])
        if "value" not in self.open or not rest:
            return
        is_label = (
            names.are_event_types(it.distinct) or not ("item" in guessed or it.is_numeric()) for it in rest
        )
        if all(is_label) or self.options.feedback == "events":
            return
        if len(rest) > 1 or not rest[0].is_numeric():
            raise self._doubt("value", rest)
        if "time" in self.open and len(rest[0].distinct) > 2 * FEW_VALUES and _is_sorted(rest[0].cells):
            raise self._doubt("time", rest)  # such as seconds from the start
        self._settle("value", rest)

    def _only_id_of_a_thing(self, columns: list[Column]) -> list[Column]:
        """A column such as `WineID`, if none of the others could hold the items."""
        rest = [it for it in columns if it.cells and it.could_be_ids(0) and not self._is_about_the_row(it)]
        if len(rest) != 1 or not names.fits(rest[0].title, names.THING_ID):
            return []
        # Beside a few stores, the categories may be what is recommended.
        labels = (it for it in columns if names.fits(it.title, "category|genre"))
        is_coarse = any(len(it.distinct) > len(rest[0].distinct) for it in labels)
        return [] if is_coarse or names.best([rest[0].title], names.USER) else rest

    def _is_about_the_row(self, column: Column) -> bool:
        """Whether a column holds years, a flag, or the id of the row itself or of its order or session."""
        title, is_id = column.title, names.fits(column.title, names.ID)
        if names.fits(title, names.RECORD_ID) or names.best([title], names.ORDER[:1] + names.USER[2:]):
            return True
        if not is_id and column.mostly(lambda cell: bool(re.fullmatch(r"(19|20)\d\d([.,]0+)?", cell))):
            return True
        # The first rows may repeat none of many items, or hold only one if the file is sorted by item.
        codes, texts = encode(*self.table.load([column.at]))
        return len(codes) >= ENOUGH_ROWS and (len(texts) == len(codes) if is_id else len(texts) <= 2)

    def _could_own(self, column: Column, container: Column) -> bool:
        """Whether a column could say whose a basket or session is."""
        pairs = zip(self.table.sample(container.at), self.table.sample(column.at), strict=True)
        owned = [held for held, owner in set(pairs) if owner]
        fewest = 1 if names.fits(column.title, names.ID) else 3
        return len(owned) <= 1.1 * len(set(owned)) and column.could_be_ids(fewest)

    def _named_times(self) -> list[Column]:
        own = (it for it in self.free if not names.fits(it.title, names.OTHER_DATE))
        return (
            self._named(names.TIME, lambda it: it.mostly(is_time))
            or [it for it in own if it.mostly(is_time if names.fits(it.title, names.DATED) else is_date)]
            or self._named(names.TIME[:2], _is_filled)
            or self._named(names.TIME, Column.is_numeric)
        )

    def _named_values(self) -> list[Column]:
        quantities = [it for it in self.free if names.is_quantity(it.title)]
        if self.options.feedback == "events":
            return quantities  # they tell purchases from returns
        ratings = self._named(names.RATING[:1]) or [it for it in self.free if names.is_rating(it.title)]
        if not quantities:  # beside a quantity, a rate or a grade is the product's
            ratings = ratings or self._named(names.RATING, _is_filled)
        counts = quantities or self._named(names.COUNT, Column.is_numeric)
        first, second = (counts, ratings) if self.options.feedback == "counts" else (ratings, counts)
        return (
            first or second or self._named(names.VALUE, lambda it: it.is_numeric() and it.distinct != {"0"})
        )

    def _is_unlike_ids(self, role: str, column: Column, later: Column) -> bool:
        """Whether a leading column looks like times, ratings or types, while a later one looks like ids."""
        if "time" not in self.found and column.mostly(is_time, 1):
            return len(later.distinct) > FEW_VALUES
        has_few = (
            len(column.distinct) <= FEW_VALUES < len(later.distinct) / 2 and len(column.cells) >= ENOUGH_ROWS
        )
        # A few users may come one after another, or have names and be followed by counts.
        are_users = _is_sorted(column.cells) or (role == "user" and later.is_numeric() > column.is_numeric())
        return (has_few and not are_users) or column.has_fractions()

    def _named(self, tiers: names.Tiers, fits: Callable[[Column], bool] = bool) -> list[Column]:
        found = [it for it in self.free if names.best([it.title], tiers) and fits(it)]
        return [found[at] for at in names.best([it.title for it in found], tiers)]

    def _settle(self, role: str, candidates: list[Column]) -> None:
        if role in self.open and candidates:
            if len(candidates) > 1:
                raise self._doubt(role, candidates)
            self.found[role] = candidates[0]
            self.open.remove(role)
            self.free.remove(candidates[0])

    def _doubt(self, role: str, candidates: list[Column]) -> InputError:
        what, header = "ratings or counts" if role == "value" else f"the {role}s", self.table.header
        among = f" ({' or '.join(it.label for it in candidates)}?)" if 0 < len(candidates) < 6 else ""
        remedy = f"set {option(f'{role}_column')} to its {'name' if header else 'number'}"
        remedy += f", or to '{NO_COLUMN}'" * (role in ("value", "time"))
        if role == "value" and not header and any(it.could_be_ids() for it in candidates):
            remedy += f"; if ids are there, set {option('user_column')} and {option('item_column')} too"
        if role == "user" and not candidates and names.best(header or [], names.ITEM):
            remedy += "; one person's own export has none, and the ratings of many are needed"
        if sum(it.is_numeric() for it in self.free[:10]) > 2:
            remedy += f"; for a matrix with a column for each item, set {option('wide')}"
            remedy += f", and for a user and then that user's items, {option('adjacency')}"
        return self.table.puzzle(f"cannot tell which column holds {what}{among}; {remedy}")


def column_index(table: Table, given: int | str, key: str) -> int:
    header, given = table.header or [], str(given)
    for spelling in (str, names.plain):
        if len(found := [at for at, name in enumerate(header) if spelling(name) == spelling(given)]) == 1:
            return found[0]
    if given.isdecimal() and len(given) < 10 and 1 <= int(given) <= table.width:
        return int(given) - 1
    can_suggest = header and not found and not given.isdecimal()
    hint = suggest(given, map(excerpt, header[:50])) if can_suggest else f"give a number up to {table.width}"
    raise table.puzzle(f"has no single column '{given}' for {option(key)}; {hint.rstrip('?')}")


def _is_filled(column: Column) -> bool:
    return bool(column.cells)


def _is_sorted(cells: list[str]) -> bool:
    return cells == sorted(cells, key=lambda cell: (len(cell.partition(".")[0]), cell))
