"""The Python interface: what `cf4cf fit` and `cf4cf predict` do, from a data frame."""

from typing import TYPE_CHECKING, Any

from cf4cf_cli.datasets.reading import ReadOptions, read_frame
from cf4cf_cli.serving.fitting import fit_model
from cf4cf_cli.serving.settings import FitSettings, parse_use
from cf4cf_cli.settings import checked

if TYPE_CHECKING:
    import pandas as pd


def top_n(frame: "pd.DataFrame", config: str | dict[str, Any], n: int = 10, **options: Any) -> "pd.DataFrame":
    """Fit `config`, such as `advice.config`, on all of the frame, and list each user's `n` best items."""
    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}")
    own = {key: options.pop(key) for key in FitSettings.model_fields if key in options}
    settings = checked(FitSettings, dict(parse_use(config).settings) | own)
    model = fit_model(read_frame(frame, checked(ReadOptions, options)), settings)
    train = model.recommender.train
    return model.lists(train.users[: train.all_rows.n_users], n).to_pandas()
