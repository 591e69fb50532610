"""The base of every block of settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from cf4cf_cli.errors import InputError, unknown

Checked = TypeVar("Checked", bound=BaseModel)


class Settings(BaseModel):
    """Immutable, checked settings. An unknown key is an error that gives the nearest spelling."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise unknown("key", str(key), known)
        return given


@contextmanager
def naming_faults(*place: str) -> Iterator[None]:
    """Turn a failed check into an InputError of one line, which names the key."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        words = [*place, *map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")]
        raise InputError(": ".join(words)) from None


def checked(settings: type[Checked], given: Any) -> Checked:
    with naming_faults():
        return settings.model_validate(given)
