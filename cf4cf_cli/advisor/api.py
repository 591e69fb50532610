"""The Python interface: what `cf4cf recommend` does, from a data frame."""

import time
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from cf4cf_cli.advisor.advice import Advice
from cf4cf_cli.advisor.consultation import Consultation
from cf4cf_cli.advisor.knowledge import knowledge_for
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.protocol import Positives
from cf4cf_cli.datasets.reading import ReadOptions, read_frame
from cf4cf_cli.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Checked = TypeVar("Checked", bound=BaseModel)


def recommend(frame: "pd.DataFrame", **options: Any) -> Advice:
    """Advise which algorithm to use on a frame with a row for each interaction.

    The options are the command's, with underscores: `budget="30s"`, `metric="recall@20"`,
    `exclude_seen=False`, `user_column="customer"` and so on. Bad data or a bad option raises a `ValueError`.
    """
    started = time.monotonic()
    reading_options = {key: options.pop(key) for key in ReadOptions.model_fields if key in options}
    request = _checked(Request, options)
    base = knowledge_for(request)
    reading = read_frame(frame, _checked(ReadOptions, reading_options))
    return Consultation(reading.events, request, base, started).advise()


def top_n(
    frame: "pd.DataFrame",
    config: str | dict[str, Any],
    n: int = 10,
    *,
    positives: Positives = "liked",
    exclude_seen: bool = True,
    seed: int = 1,
    **reading_options: Any,
) -> "pd.DataFrame":
    """Fit `config`, such as `advice.config`, on all of the frame, and list each user's `n` best items.

    The result has the columns user, item, rank and score. Ids are text.
    """
    from cf4cf_cli.advisor.lists import recommendations

    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}")
    request = _checked(Request, {"positives": positives, "exclude_seen": exclude_seen, "seed": seed})
    configuration = _checked(Configuration, config)
    reading = read_frame(frame, _checked(ReadOptions, reading_options))
    return recommendations(
        reading.events, configuration, n, request.positives, request.exclude_seen, request.seed
    ).to_pandas()


def _checked(settings: type[Checked], given: Any) -> Checked:
    try:
        return settings.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        words = [*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")]
        raise InputError(": ".join(words)) from None
