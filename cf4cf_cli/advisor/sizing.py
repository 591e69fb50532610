"""What trials would cost on a user's data, and how much of a big dataset they can afford."""

import numpy as np

from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.metalevel.race.costs import CostModel, Workload

TRIALS_AFFORDED = 6  # of the favourites, the final score's included
FAVOURITES = 5
LEAST_USERS = 500
_SHRINK = 0.8


class Sizer:
    """Foresees the work on a `fraction` of the users, without drawing a sample."""

    def __init__(self, ratings: Events, base: KnowledgeBase, metric: str, max_test_users: int | None) -> None:
        merged = ratings.merged()
        self._user_counts = np.bincount(merged.users).astype(float)
        self._item_counts = np.bincount(merged.items).astype(float)
        self._max_test_users = max_test_users or np.inf
        self._fitting = CostModel(base.timing("fit_seconds").about(metric))
        self._scoring = CostModel(base.timing("eval_seconds").about(metric))

    def workload(self, fraction: float) -> Workload:
        users, items = self._user_counts, self._item_counts
        return Workload(
            users=fraction * len(users),
            items=np.sum(1 - (1 - fraction) ** items),
            ratings=fraction * users.sum(),
            item_pairs=fraction * users @ users,
            user_pairs=np.sum(fraction * items * (fraction * items + 1 - fraction)),
        )

    def fit_seconds(self, fraction: float = 1.0) -> np.ndarray:
        return self._fitting.seconds(self.workload(fraction))

    def trial_seconds(self, fraction: float) -> np.ndarray:
        workload = self.workload(fraction)
        tested_share = min(1, self._max_test_users / workload.users)
        return self._fitting.seconds(workload) + tested_share * self._scoring.seconds(workload)

    def affordable_fraction(self, merits: np.ndarray, seconds: float) -> float:
        """The largest share of the users at which a few trials of the favourites take under `seconds`.

        A small sample misleads, so it is enough that the cheaper half of the favourites is affordable.
        """
        favourites = np.argsort(-merits)[:FAVOURITES]
        fraction = 1.0
        while _SHRINK * fraction * len(self._user_counts) >= LEAST_USERS:
            if TRIALS_AFFORDED * np.median(self.trial_seconds(fraction)[favourites]) <= seconds:
                break
            fraction *= _SHRINK
        return fraction
