"""Calling code whose signature is not ours."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import Histories


@dataclass(frozen=True)
class ByUser:
    """A model with `score_users(users)`. It knows only the users it was fitted on, as they were then."""

    model: Any

    @property
    def note(self) -> str:
        return getattr(self.model, "note", "")

    def score_histories(self, histories: "Histories") -> np.ndarray:
        return self.model.score_users(histories.users)


def accepts(function: Callable[..., Any], keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def accepted(function: Callable[..., Any], **keywords: Any) -> dict[str, Any]:
    """Those of `keywords` that `function` takes."""
    return {keyword: value for keyword, value in keywords.items() if accepts(function, keyword)}


def inherits(instance: Any, base: type, *methods: str) -> bool:
    """Whether `instance` is a `base` that overrides none of `methods`."""
    return isinstance(instance, base) and all(
        inspect.getattr_static(instance, method) is inspect.getattr_static(base, method) for method in methods
    )


def set_seed(model: Any, seed: int) -> None:
    """Both libraries read `random_state` when fitting. One that the user chose is kept."""
    if getattr(model, "random_state", seed) is None:
        model.random_state = seed
