"""Keeping a spreadsheet from running users' text as a formula."""

import re

_FORMULA = re.compile(r"\s*[=+@-]")
FORMULA = r"^[\s\x0b\x1c-\x1f\x85\pZ]*[=+@-]"  # the same for pyarrow, whose \s is narrower
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def defused(text: str) -> str:
    """With a leading apostrophe if it needs one. A signed number is safe, and has to stay the id it was."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
