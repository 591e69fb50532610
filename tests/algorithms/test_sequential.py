"""`Sequential` and `TIFUKNN`, against loops over their definitions."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cf4cf_cli.algorithms.ranking import sequential
from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.timeline import DAY


def log_of(seed, days):
    """Few days make large baskets."""
    rng = np.random.default_rng(seed)
    users, items, times = (rng.integers(0, size, 120) for size in (12, 15, days))
    events = Events.build(users, items, feedback="events", times=times * DAY).compacted()
    baskets = [{} for _ in range(events.n_users)]
    for user, item, time in zip(events.users, events.items, events.times // DAY, strict=True):
        baskets[user].setdefault(time, set()).add(item)
    return TrainingSet.of(events), [dict(sorted(each.items())) for each in baskets]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 4, 60]), st.integers(1, 12), st.sampled_from([7, 2**21]))
def test_sequential(seed, days, reach, links_at_once):
    train, baskets = log_of(seed, days)
    now = train.clock.now // DAY
    links, history = np.zeros((train.n_items, train.n_items)), np.zeros(train.matrix.shape)
    for user, own in enumerate(baskets):
        latest = {item: day for day, basket in own.items() for item in basket}
        for item, day in latest.items():
            history[user, item] = 0.7 ** len({other for other in latest.values() if other > day})
        for (source, start), (target, end) in permutations(latest.items(), 2):
            distance = sum(min(start, end) <= day <= max(start, end) for day in latest.values()) - 1
            if distance <= reach:
                age = now - (start + end) / 2
                links[source, target] += (
                    0.8 ** (distance - 1) * (0.4 if end < start else 1) * 0.5 ** (age / 30)
                )
    expected = history @ (links / np.outer(train.item_counts**0.5, train.item_counts**0.3))
    params = {"reach": reach, "decay": 0.8, "backwards": 0.4, "half_life": "30d", "history_decay": 0.7}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sequential, "_LINKS_AT_ONCE", links_at_once)
        assert np.allclose(
            create("Sequential", params).fit(train, 0).score_histories(train), expected, atol=1e-5
        )


@pytest.mark.parametrize("seed", range(3))
def test_tifuknn(seed):
    train, baskets = log_of(seed, 6)
    profiles = np.array(
        [
            np.average(
                [np.isin(range(train.n_items), list(it)) for it in own.values()],
                0,
                0.8 ** np.arange(len(own))[::-1],
            )
            for own in baskets
        ]
    )
    units = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
    nearest = np.argsort(2 * np.eye(len(units)) - units @ units.T)[:, :3]
    model = create("TIFUKNN", {"decay": 0.8, "own_share": 0.6, "neighbours": 3}).fit(train, 0)
    assert np.allclose(
        model.score_histories(train), 0.6 * profiles + 0.4 * profiles[nearest].mean(axis=1), atol=1e-5
    )
