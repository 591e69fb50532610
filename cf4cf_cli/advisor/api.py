"""The Python interface: what `cf4cf recommend` does, from a data frame."""

import time
from typing import TYPE_CHECKING, Any

from cf4cf_cli.advisor.advice import Advice
from cf4cf_cli.advisor.consultation import Consultation
from cf4cf_cli.advisor.knowledge import knowledge_for
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.datasets.reading import ReadOptions, read_frame
from cf4cf_cli.settings import checked

if TYPE_CHECKING:
    import pandas as pd


def recommend(frame: "pd.DataFrame", **options: Any) -> Advice:
    """Advise which algorithm to use on a frame with a row for each interaction.

    The options are the command's, with underscores: `budget="30s"`, `metric="recall@20"`,
    `exclude_seen=False`, `user_column="customer"` and so on. Bad data or a bad option raises a `ValueError`.
    """
    started = time.monotonic()
    reading_options = {key: options.pop(key) for key in ReadOptions.model_fields if key in options}
    request = checked(Request, options)
    base = knowledge_for(request)
    reading = read_frame(frame, checked(ReadOptions, reading_options))
    return Consultation(reading.events, request, base, started).advise()
