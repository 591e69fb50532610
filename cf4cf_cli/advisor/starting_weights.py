"""A blend's starting weights, from those that it learnt on similar logs."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.metalevel.features import quantiles, weighted_ratings
from cf4cf_cli.metalevel.metafeatures import TIME_FEATURES

FEATURES = (*TIME_FEATURES, "U.count.mean", "I.count.mean", "I.count.gini")
_REACH = 0.2  # in quantiles: a log whose metafeatures differ by this much counts 1 ÷ e


def with_starting_weights(
    runs: pd.DataFrame,
    metafeatures: pd.DataFrame,
    datasets: pd.DataFrame,
    blend: Configuration,
    features: Mapping[str, float],
) -> Configuration:
    """`blend`, starting from a weighted mean of what the configuration of that name learnt in `runs`.

    Only the logs in `datasets` count, and those whose metafeatures are near `features` count most. `blend`
    comes back unchanged if it has starting weights already, or if no run has any to give.
    """
    is_usable = (runs["algorithm"] == blend.name) & (runs["stage"] == "baselevel")
    runs = runs[is_usable & runs["dataset"].isin(datasets["dataset"])]
    texts = runs.set_index("dataset").get("learnt", pd.Series()).dropna()
    texts = texts[texts != ""]
    if blend.use != "Blend" or blend.params.get("starting_weights") or texts.empty:
        return blend
    learnt = pd.DataFrame(list(map(json.loads, texts)), texts.index).groupby(level=0).mean()
    known = metafeatures.set_index("dataset").reindex(index=learnt.index, columns=FEATURES).to_numpy(float)
    new = np.array([[features.get(name, np.nan) for name in FEATURES]])
    squares = np.mean((quantiles(known, known) - quantiles(new, known)) ** 2, axis=1)
    families = datasets.set_index("dataset")["family"][learnt.index]
    # Nine logs of one family are not nine times the evidence.
    weights = np.exp(-squares / _REACH**2) / np.sqrt(families.map(families.value_counts()).to_numpy(float))
    means = weighted_ratings(weights, learnt.to_numpy(), np.zeros(1)).round(3).tolist()
    return blend.fixed({"starting_weights": dict(zip(learnt.columns, means, strict=True))})
