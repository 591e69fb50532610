import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.baselevel.folds import prepare_fold, training_set
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.splits import Sample, Split

LOG = Recipe(users=60, items=30, ratings=1500, feedback="events", timed=True).generate()
STARS = Recipe(users=60, items=80, ratings=1500).generate()


def pairs(ratings):
    return set(zip(ratings.users.tolist(), ratings.items.tolist(), strict=True))


rows = st.lists(
    st.tuples(*[st.integers(0, 3)] * 2, st.integers(1, 5), st.integers(0, 2)), min_size=1, max_size=30
)


@given(rows)
def test_a_repeated_rating_keeps_the_latest_and_repeated_counts_add_up(table):
    users, items, values, times = np.array(table).T
    latest, totals = np.zeros((2, users.max() + 1, items.max() + 1))
    for user, item, value, _ in sorted(table, key=lambda row: row[3]):
        latest[user, item] = value
        totals[user, item] += value
    explicit = Events.build(users, items, values, feedback="explicit", scale=(1, 5), times=times)
    assert np.array_equal(explicit.matrix().toarray(), latest)
    assert np.array_equal(
        Events.build(users, items, values, feedback="counts", times=times).matrix().toarray(), totals
    )


@pytest.mark.parametrize("unit", [0.2, 20])
def test_neither_units_nor_row_order_change_a_dataset(unit):
    order = np.random.default_rng(0).permutation(len(STARS))
    values = STARS.values[order].astype(float) * unit
    other = Events.build(STARS.users[order], STARS.items[order], values, feedback="explicit")
    assert other.fingerprint == STARS.fingerprint


@given(st.integers(2, 7), st.integers(0, 99))
def test_kfold_tests_each_pair_once_and_keeps_it_on_one_side(folds, seed):
    splits = [Split(folds=folds).divide(LOG, fold, seed) for fold in range(folds)]
    assert sum(len(test) for _, test in splits) == len(pairs(LOG))
    assert set.union(*(pairs(test) for _, test in splits)) == pairs(LOG)
    assert not any(pairs(train) & pairs(test) for train, test in splits)


def test_rare_items_can_be_kept_from_the_test_set():
    _, test = Split(folds=2, min_item_events=10).divide(STARS, 0, 1)
    counts = np.bincount(STARS.items)
    assert counts.min() < 10 <= counts[test.items].min()


def test_a_temporal_split_trains_on_nothing_later_than_the_cut():
    fold = prepare_fold(LOG, EvaluationProtocol(split=Split(kind="temporal"), exclude_seen=False), 0, 1)
    early = LOG.times <= np.sort(LOG.times)[int(0.8 * len(LOG)) - 1]
    before, after = np.zeros((2, LOG.n_users, LOG.n_items))
    np.add.at(before, (LOG.users[early], LOG.items[early]), 1)
    np.add.at(after, (LOG.users[~early], LOG.items[~early]), 1)
    assert np.allclose(fold.train.matrix.toarray(), np.log2(1 + before))
    assert np.array_equal(fold.test.matrix().toarray(), after)
    assert fold.validation.train_rows.times.max() < fold.train_rows.times.max()


def test_leave_last_out_orders_times_exactly_and_ties_by_the_file():
    times = np.array([978300761, 978300760, 5, 5, 7]) * 10**6
    ratings = Events.build([0, 0, 1, 1, 2], [0, 1, 1, 0, 0], feedback="events", times=times)
    assert pairs(Split(kind="leave-last-out").divide(ratings, 0, 0)[1]) == {(0, 0), (1, 0)}


@pytest.mark.parametrize(("positives", "expected"), [("liked", [2, 3]), ("all", [0, 1, 2, 3]), (10, [3])])
def test_a_disliked_item_is_no_positive_but_stays_hidden(positives, expected):
    ratings = Events.build([0] * 4, range(4), np.array([0, 5, 6, 10]), feedback="explicit")
    train, hidden = training_set(ratings, EvaluationProtocol(positives=positives))
    assert train.matrix.indices.tolist() == expected
    assert hidden.nnz == 4
    assert training_set(ratings, EvaluationProtocol(positives=positives, exclude_seen=False))[
        1
    ].nnz == 4 - len(expected)


def test_samples_take_whole_users_or_single_pairs():
    by_user = Sample(fraction=0.5).draw(STARS, 1)
    assert by_user.n_users == 30
    assert set(np.bincount(by_user.users)) <= set(np.bincount(STARS.users))
    assert len(Sample(fraction=0.5, by="rating").draw(STARS, 1)) == round(len(STARS) / 2)


def test_evaluation_samples_users_and_never_their_items():
    whole, sampled = (
        prepare_fold(STARS, EvaluationProtocol(max_test_users=most), 0, 1) for most in (None, 7)
    )
    assert len(sampled.test_users) == 7
    assert pairs(sampled.test) == {pair for pair in pairs(whole.test) if pair[0] in sampled.test_users}


@pytest.mark.parametrize(
    ("ratings", "protocol", "cause"),
    [
        (Events.build([0], [0], feedback="events"), EvaluationProtocol(), "too little data"),
        (LOG, EvaluationProtocol(task="rating"), "needs explicit ratings"),
        (STARS, EvaluationProtocol(split=Split(kind="temporal")), "needs times"),
    ],
)
def test_a_fold_that_cannot_be_judged_says_why(ratings, protocol, cause):
    assert cause in prepare_fold(ratings, protocol, 0, 1).problem
