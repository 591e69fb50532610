"""Each user's recommendations, from an algorithm that is fitted on all the data."""

import numpy as np
import pyarrow as pa

from cf4cf_cli.algorithms.top_items import NO_ITEM
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import check_task, training_problem, training_set
from cf4cf_cli.baselevel.outcomes import RunFailure
from cf4cf_cli.baselevel.protocol import EvaluationProtocol, Positives
from cf4cf_cli.baselevel.run import estimate_memory, fit
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING, Events
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.machine import available_memory
from cf4cf_cli.units import show_size

_BYTES_PER_LISTED_ITEM = 64


def recommendations(
    events: Events,
    configuration: Configuration,
    length: int,
    positives: Positives,
    exclude_seen: bool,
    seed: int,
) -> pa.Table:
    """The columns user, item, rank and score, with the file's own ids.

    A score is a predicted rating on the file's scale or, in the ranking task, only orders one user's items.
    """
    task = configuration.algorithm.task
    listed = events.n_users * min(length, events.n_items)
    needed = estimate_memory(configuration, events.shape) + _BYTES_PER_LISTED_ITEM * listed
    if needed > available_memory():
        raise InputError(
            f"lists of {length:,} from {configuration.name} need about {show_size(needed)} of memory, and "
            f"{show_size(available_memory())} is free; ask for shorter lists, or use a larger machine"
        )
    protocol = EvaluationProtocol(
        task=task, split=Split(kind="rolling"), positives=positives, exclude_seen=exclude_seen
    )
    check_task(events, protocol)
    train = training_set(events, protocol, seed)
    if problem := training_problem(train, protocol):
        raise InputError(problem.reason)
    try:
        items, scores = fit(train, configuration, seed).lists(
            train.take(np.arange(train.all_rows.n_users)), length
        )
    except RunFailure as error:
        raise InputError(f"{configuration.name} failed on the whole data: {error}") from None
    if task == "rating" and (scale := events.rating_scale):
        scores = np.interp(scores, (LOWEST_RATING, HIGHEST_RATING), scale).astype(np.float32)
    users, places = np.nonzero(items != NO_ITEM)
    return pa.table(
        {
            "user": train.all_rows.user_ids.take(users),
            "item": train.all_rows.item_ids.take(items[users, places]),
            "rank": places + 1,
            "score": scores[users, places],
        }
    )
