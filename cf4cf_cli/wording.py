"""Phrases that messages, summaries and reports share."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """Such as '1 run' or '1,200 runs'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 4) -> str:
    """Such as 'a, b and c', or 'a, b, c and 7 others'."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} others"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def as_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."
