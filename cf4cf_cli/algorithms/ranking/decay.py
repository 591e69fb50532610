"""`half_life`: older rows count for less, in training and in the history that is scored."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.base import NO_TIMES, Algorithm, Range, Span
from cf4cf_cli.algorithms.training import TrainingSet


class Decaying(Algorithm):
    """A pair weighs w = 2^(−age ÷ half_life) at its latest event (Ding and Li, CIKM 2005).

    In training the age is taken from the present. In a history it is taken from the user's latest event, so
    that an idle user's taste does not fade away.
    """

    task = "ranking"
    search_space_in_time: ClassVar = {"half_life": Range(0.3, 100.0), "history_half_life": Range(0.01, 100.0)}

    half_life: Span | None = None
    history_half_life: Span | None = None  # by default `half_life`

    def parameters(self) -> dict[str, Any]:
        # Left out when unset, so that the seeds and the stored runs of models without decay stay valid.
        unset = {name for name in Decaying.model_fields if getattr(self, name) is None}
        return self.model_dump(mode="json", exclude=unset)

    def decayed(self, train: TrainingSet) -> csr_matrix:
        """Users × items, holding √w, so that two pairs of the same age co-occur with the weight w."""
        if self.half_life is None or train.clock is None:
            return train.binary
        return train.with_entries(
            np.sqrt(train.clock.decay(train.clock.now - train.entry_times, self.half_life))
        )

    def scoring(self, train: TrainingSet) -> dict[str, Any]:
        """The fitted model's `half_life` and `note`."""
        half_life = self.history_half_life or self.half_life
        if train.clock is None:
            return {"half_life": None, "note": NO_TIMES if half_life else ""}
        return {"half_life": half_life, "note": ""}
