"""Errors that a user can fix, and help in wording them."""

import difflib
import errno
import os
import re
from collections.abc import Iterable

_SHORT_WRITE = re.compile(r"\d+ requested and \d+ written")  # all that NumPy says, with no errno


class InputError(ValueError):
    """Bad usage, config or input. The message names the place and the remedy."""


class NoRowsError(InputError):
    """A file holds nothing to read, which for a history or a deny list is no fault."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint with the nearest valid spelling of `name` or, if none is near, the choices."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"choose from {', '.join(by_lower_case.values())}"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} '{name}'; {suggest(name, known)}")


def out_of_space(error: BaseException | None) -> OSError | None:
    """Find the full disk behind an error, if there is one. Libraries often raise something else over it."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return error
        if isinstance(error, OSError) and _SHORT_WRITE.fullmatch(str(error)):
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        error = error.__context__
    return None


def explain(error: Exception) -> str:
    """Word a failure of the system with its file and, if space ran out, the remedy."""
    full = out_of_space(error)
    cause = full or error
    if not isinstance(cause, OSError) or not cause.strerror:
        return str(error)
    place = f"{cause.filename}: " if cause.filename else ""
    remedy = "; make room, or use another disk (TMPDIR says where temporary files go)" if full else ""
    return place + cause.strerror + remedy
