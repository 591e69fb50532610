"""Blends that may use more and more kinds of evidence, to show what each adds.

All of them have the whole blend's candidates and earlier windows, and each learns its own weights.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

import cf4cf_cli
from cf4cf_cli.algorithms.ranking.blend import Blend
from cf4cf_cli.algorithms.ranking.evidence import HISTORY, TRENDING, kind_of
from cf4cf_cli.algorithms.ranking.features import COUNTS
from cf4cf_cli.algorithms.ranking.softmax import Examples
from cf4cf_cli.serving.model import Model

# Each step adds the features that it accepts to those of the steps before it.
STEPS: dict[str, Callable[[str], bool]] = {
    "popularity": lambda name: name == "popularity",
    "+ trends": lambda name: name in COUNTS,
    "+ the rest about items": lambda name: "×" not in name and kind_of(name) == TRENDING,
    "+ the members": lambda name: "×" not in name and "member" in name,
    "+ tastes": lambda name: "×" not in name and kind_of(name) == HISTORY,
    "+ what the user had": lambda name: "×" not in name,
    "+ products": lambda _: True,
}


def partial_blends(log: pd.DataFrame, options: dict[str, Any]) -> Iterator[tuple[str, Model]]:
    neutral = cf4cf_cli.fit(log, {"use": "Blend", "params": {"windows": 0}}, **options)
    yield "all, at neutral weights", neutral
    train, unlearnt = neutral.recommender.train, neutral.recommender.model
    parts = Blend().learning_examples(train, Blend().members_for(train))
    left_out = list(unlearnt.learnt)
    for step, accepts in STEPS.items():
        left_out = [name for name in left_out if not accepts(name)]
        used = tuple(name for name in unlearnt.learnt if name not in left_out)
        # A feature that no example has keeps its starting weight.
        blend = Blend(starting_weights=dict.fromkeys(left_out, 0))
        model = blend.weighed(unlearnt.evidence, [Examples.joined([it], [1], used) for it in parts], train)
        recommender = replace(neutral.recommender, model=model, fallback_scores=model.item_scores)
        yield step, Model(recommender, neutral.about)
