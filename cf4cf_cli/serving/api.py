"""The Python interface: what `cf4cf fit` and `cf4cf predict` do, from a data frame."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cf4cf_cli.datasets.reading import ReadOptions, read_frame
from cf4cf_cli.errors import InputError, unknown
from cf4cf_cli.serving.model import Model
from cf4cf_cli.serving.settings import FitSettings, parse_use, pop_read_options

if TYPE_CHECKING:
    import pandas as pd


def fit(
    frame: "pd.DataFrame",
    config: Any,
    *,
    jobs: int | None = None,
    allow_import: Collection[str] = (),
    **options: Any,
) -> Model:
    """Fit a model on all the rows of a frame.

    `config` is an algorithm's name, a config entry, advice, a model or a model's path. The options are the
    command's, with underscores, such as `exclude_seen=False` or `user_column="customer"`. Those that are left
    out come from the advice or the model, as they do with `advice.config`.
    """
    from cf4cf_cli.serving.fitting import fit_model

    use = parse_use(config, _modules(allow_import))
    read_options = pop_read_options(options)
    for key in options.keys() - FitSettings.model_fields.keys():
        raise unknown("option", key, [*FitSettings.model_fields, *ReadOptions.model_fields])
    use = use.overridden(options, read_options)
    return fit_model(read_frame(frame, use.reading), use.settings, use.read_options, use.advice, jobs)


def load(path: str | Path, allow_import: Collection[str] = ()) -> Model:
    """Open a saved model. No code is run, but that of the modules which `allow_import` names."""
    return Model.load(Path(path), _modules(allow_import))


def top_n(frame: "pd.DataFrame", config: Any, n: int = 10, **options: Any) -> "pd.DataFrame":
    """Fit `config`, such as `advice.config`, on all of the frame, and list each user's `n` best items."""
    if n < 1:
        raise InputError(f"n must be at least 1, not {n}")
    return fit(frame, config, **options).recommend(n=n, jobs=options.get("jobs"))


def _modules(names: Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names
