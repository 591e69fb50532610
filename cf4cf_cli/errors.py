"""Errors that a user can fix, and help in wording them."""

import difflib
import errno
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage, config or input. The message names the place and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint with the nearest valid spelling of `name` or, if none is near, the choices."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"choose from {', '.join(by_lower_case.values())}"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} '{name}'; {suggest(name, known)}")


def explain(error: Exception) -> str:
    """Word a failure of the system with its file and, if space ran out, the remedy."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{cause}; make room, or use another disk (TMPDIR says where temporary files go)"
    return cause
