"""The names that people give to columns. Each role lists tiers of words, the likeliest first."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

Tiers = tuple[str, ...]

USER: Tiers = (
    "user uid usr customer cust client member reviewer rater voter visitor buyer shopper reader listener "
    "viewer player student learner subscriber person household kunde kunden benutzer nutzer utilisateur "
    "usuario cliente utente klant gebruiker",
    "account profile email customeremail useremail u",
    "session basket cart",  # containers, which stand in only where there is no person
)
ITEM: Tiers = (
    "item iid product prod sku lineitemsku lineitemname asin isbn article stock movie film book song track "
    "game anime business hotel restaurant venue recipe course video joke beer app artikel produkt produit "
    "producto articulo prodotto produto",
    "artist album show place poi content page post news document doc comment title url i",
)
RATING: Tiers = (
    "rating stars star overall bewertung sterne valoracion calificacion puntuacion nota voto",
    "rate score vote grade preference like liked",
)
COUNT: Tiers = (
    "count cnt play playcount listen listencount clicks views visits purchases checkins frequency freq "
    "pageviews downloads streams",
    "weight hours playtime clicked click purchased purchase bought viewed watched",
)
VALUE: Tiers = ("value feedback label response r",)  # ratings or counts: the content decides
ORDER: Tiers = ("order invoice transaction receipt", "name")  # Shopify numbers its orders under "Name"
TIME: Tiers = ("timestamp ts unixtime epoch unixreviewtime", "datetime date datum fecha", "time zeit t")

_QUANTITY = {"quantity", "qty", "units", "menge", "anzahl", "quantite", "cantidad"}
_NOT_BOUGHT = {"stock", "inventory", "available", "per", "refunded", "returned", "canceled", "cancelled"}
_AGGREGATE = {"avg", "average", "mean", "total", "num", "number", "n", "min", "max", "age", "credit"}
_IDS = {"sku", "lineitemsku", "asin", "isbn", "uid", "iid"}

# Patterns for `fits`.
ID = r"(id|ids|idx|uuid|key|code|no|nr|num|number|nummer|hash|hashed|index|enc|encoded)+$"
THING_ID = r".(?<!pa)(?<!val)id$"  # `WineID`, but not `paid` or `valid`
RECORD_ID = r"^(rating|review|event|interaction|record|row|line)id$"
RETURN_FLAG = r"^(is|was|item)?return(ed)?(flag)?$"
NO_TASTE = (  # numbers that are no ratings, however much they look like them
    r"price|cost|amount|total|revenue|discount|tax|order|invoice|year|month|week|hour|category|genre|gender"
    r"|preis|prix|precio|index|unnamed|state|status|flag|cancel|^(age|row|time|ts)?$|(id|no|number|date|stamp)$"
    rf"|{RETURN_FLAG}"
)
STATUS = (  # the type of an event or the state of an order
    r"^((event|action|activity|behaviou?r|interaction)(type|name)?|(transaction|order|line)?(type|status)"
    r"|(financial|payment|item|fulfill?ment|shipment|delivery)status|(order)?state"
    r"|feedback|clicked|purchased|bought|viewed|watched)$"
)
ATTRIBUTE = rf"year|price|category|genre|gender|country|city|director|^(age|review|notes?|text)$|{STATUS}"
DATED = r"time|date|created|[dn]at$"
OTHER_DATE = r"birth|dob|releas|publi|launch|signup|regist|join|since|login|expir|valid|until|cancel|refund"
CANCELLATION = (
    r"^(is|order|date)?(cancell?ed|voided|refunded|cancel(lation)?(?=date|time|reason))"
    r"(at|on|date|time|reason)?$"
)
NO = r"^(0*|no?|f|false|na[nt]?|null|none)$"
UNDOING = (
    r"^(wc|order|payment|fully)?((return|refund|cancell?|void|fail|reject|declin|dislike|unlike|downvote"
    r"|skipp?|hid)(e?d?|den|ation)|no|thumbs?down|remove(d|from\w+)?|cancell?ed\w+)$"
)
_EVENT = (
    r"^((page|item|product)?(view|click|purchas|order|lik|play|visit|shar|bookmark)(e|ed|s)?|viewitem|pv|fav"
    rf"|buy|(add(ed)?to)?(cart|basket|wishlist)|transaction|checkout|impression)$|{UNDOING}"
)


def best(header: Sequence[str], tiers: Tiers) -> list[int]:
    """The columns whose names fit a role best: one, none, or several that tie."""
    ranks = {column: rank for column, name in enumerate(header) if (rank := _rank(name, tiers))}
    top = min(ranks.values(), default=None)
    return [column for column, rank in ranks.items() if rank == top]


def fits(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, plain(name)))


def is_heading(cell: str) -> bool:
    """Whether a word is far likelier to head a column than to be an id in it."""
    is_common = fits(cell, "^(id|name|items?|products?|title|source|target|who|from)$")
    return is_common or bool(best([cell], USER[:1])) or _rank(cell, ITEM) == (0, 0)


def is_container(name: str) -> bool:
    return (_rank(name, USER) or (0,))[0] == len(USER) - 1


def is_item_list(name: str) -> bool:
    """True of `products`, `item_ids` and `basket`."""
    is_plural = fits(name, "([^s]s|list|seq|sequence)$") and bool(best([name], ITEM))
    return is_plural or fits(name, "^(basket|cart|history|sequence)$")


def is_item_name(name: str) -> bool:
    return fits(name, "(name|title)$") and bool(best([name], ITEM[:1]))


def is_rating(name: str) -> bool:
    """Also true of `Book-Rating` and `my stars`, but not of `average_rating`."""
    words = _words(name)
    return bool(best(words[-1:], RATING[:1])) and not _AGGREGATE.intersection(words)


def is_quantity(name: str) -> bool:
    words = _words(name)
    return not _QUANTITY.isdisjoint(words) and _NOT_BOUGHT.isdisjoint(words)


def is_count(name: str) -> bool:
    return is_quantity(name) or bool(best([name], COUNT))


def may_undo(name: str, cells: Collection[str]) -> bool:
    """Whether a column may mark returns or cancelled orders. A cancelled account undoes nothing."""
    if not name or fits(name, f"{STATUS}|{CANCELLATION}"):
        return bool(name) or are_event_types(cells)
    has_states = len(cells) <= 30 and any(fits(cell, "^(order)?cancell?ed") for cell in cells)
    return has_states and not best(_words(name)[:1], USER + ITEM)


def are_event_types(cells: Collection[str]) -> bool:
    return 0 < len(cells) <= min(30, 2 * sum(fits(cell, _EVENT) for cell in list(cells)[:30]))


def plain(name: str) -> str:
    """A name without case, accents, punctuation, a unit in brackets or RecBole's type."""
    return "".join(_words(name))


@lru_cache(2**12)
def _words(name: str) -> list[str]:
    name = re.sub(r":(token|float)(_seq)?$|\([^()]*\)\s*$", "", name[:200])
    name = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _rank(title: str, tiers: Tiers) -> tuple[int, int] | None:
    """The tier, and then the form: `product_id` goes before `product`, and that before `product_name`."""
    name = plain(title)
    forms = [(0 if name in _IDS else 1, name), (1, name.removesuffix("s"))]
    is_of_ids = tiers[0] in (USER[0], ITEM[0], ORDER[0])
    if is_of_ids:
        stem = re.sub(ID, "", re.sub("(list|seq|sequence)$", "", name))
        forms += [(0, it) for it in (stem, name.removeprefix("id")) if it != name]
        forms.append((2, re.sub("(name|title)$", "", name)))
    ranks = [(tier, form) for tier, words in enumerate(tiers) for form, it in forms if it in words.split()]
    # Inside a longer name, such as `hashed_user_id`, an id comes after all the names of the second tier.
    inner = (word for word, after in pairwise(_words(title)) if is_of_ids and after in ("id", "key"))
    return min(ranks + [(1, 3) for word in inner if word in tiers[0].split()], default=None)
