import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.baselevel.folds import prepare_fold, training_set
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.splits import Sample, Split
from cf4cf_cli.datasets.timeline import DAY
from tests.helpers import pairs_of

LOG = Recipe(users=60, items=30, ratings=1500, feedback="events", timed=True).generate()
STARS = Recipe(users=60, items=80, ratings=1500).generate()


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
    assert other.fingerprint.pairs == STARS.fingerprint.pairs


@given(st.integers(2, 7), st.integers(0, 99))
def test_kfold_tests_each_pair_once_and_keeps_it_on_one_side(folds, seed):
    splits = [Split(folds=folds).divide(LOG, fold, seed)[:2] for fold in range(folds)]
    assert sum(len(test) for _, test in splits) == len(LOG)
    assert set.union(*(pairs_of(test) for _, test in splits)) == pairs_of(LOG)
    assert not any(pairs_of(train) & pairs_of(test) for train, test in splits)


def test_rare_items_can_be_kept_from_the_test_set():
    test = Split(folds=2, min_item_events=10).divide(STARS, 0, 1).test
    counts = np.bincount(STARS.items)
    assert counts.min() < 10 <= counts[test.items].min()


def test_a_temporal_split_trains_on_nothing_later_than_the_cut():
    fold = prepare_fold(LOG, EvaluationProtocol(split=Split(kind="temporal"), exclude_seen=False), 0, 1)
    early = LOG.times <= np.sort(LOG.times)[int(0.8 * len(LOG)) - 1]
    before, after = np.zeros((2, LOG.n_users, LOG.n_items))
    np.add.at(before, (LOG.users[early], LOG.items[early]), 1)
    np.add.at(after, (LOG.users[~early], LOG.items[~early]), 1)
    assert np.allclose(fold.train.matrix.toarray(), np.log2(1 + before))
    assert np.array_equal(fold.test_rows.matrix().toarray(), after)


def test_leave_last_out_orders_times_exactly_and_ties_by_the_file():
    times = np.array([978300761, 978300760, 5, 5, 7]) * 10**6
    ratings = Events.build([0, 0, 1, 1, 2], [0, 1, 1, 0, 0], feedback="events", times=times)
    assert pairs_of(Split(kind="leave-last-out").divide(ratings, 0, 0)[1]) == {("0", "0"), ("1", "0")}


@pytest.mark.parametrize(("positives", "expected"), [("liked", [2, 3]), ("all", [0, 1, 2, 3]), (10, [3])])
def test_a_disliked_item_is_no_positive_but_stays_hidden(positives, expected):
    ratings = Events.build([0] * 4, range(4), np.array([0, 5, 6, 10]), feedback="explicit")
    train = training_set(ratings, EvaluationProtocol(positives=positives), 1)
    assert train.matrix.indices.tolist() == expected
    assert train.excluded.nnz == 4
    train = training_set(ratings, EvaluationProtocol(positives=positives, exclude_seen=False), 1)
    assert train.excluded.nnz == 4 - len(expected)


def dated_fold(table, feedback="explicit", **protocol):
    """Rows of user, item, value and day. The test starts on day 10."""
    users, items, values, days, *is_target = np.array(table).T
    marks = is_target[0] > 0 if is_target else None
    events = Events.build(users, items, values, feedback=feedback, times=days * DAY, is_target=marks)
    return prepare_fold(
        events, EvaluationProtocol(split=Split(kind="temporal", cut="1970-01-11"), **protocol), 0, 1
    )


def test_the_scale_and_the_candidates_come_from_the_training_rows():
    fold = dated_fold([(0, 0, 1, 1), (0, 1, 4, 1), (1, 0, 5, 2), (1, 1, 4, 10), (1, 2, 70, 11)])
    assert fold.train.matrix.toarray().tolist() == [[0, 1], [1, 0]]
    assert (fold.train.item_ids.tolist(), fold.test.items.tolist(), fold.new_items) == (
        ["0", "1"],
        [1, NEW],
        1,
    )


def test_a_pair_that_is_rated_again_after_the_cut_still_trains_and_is_not_new():
    fold = dated_fold([(0, 0, 5, 1), (1, 1, 1, 1), (1, 2, 5, 1), (0, 0, 4, 12), (0, 1, 5, 12)])
    assert fold.train.matrix[0].indices.tolist() == [0]
    assert pairs_of(fold.test_rows) == {("0", "1")}


def test_only_targets_are_hits_and_a_viewed_item_can_still_be_bought():
    before = [(0, 0, 1, 1, False), (0, 1, 1, 1, True), (1, 2, 1, 1, False), (1, 3, 1, 1, False)]
    fold = dated_fold([*before, (0, 0, 1, 10, True), (0, 1, 1, 10, True), (0, 2, 1, 10, False)], "events")
    assert fold.train.matrix.nnz == 4
    assert pairs_of(fold.test_rows) == {("0", "0")}


def test_row_order_changes_neither_a_temporal_runs_key_nor_its_rows():
    log = Recipe(users=20, items=5, ratings=600, feedback="counts", timed=True).generate()
    days, order = log.times // (30 * DAY), np.random.default_rng(0).permutation(len(log))
    one, other = (
        Events.build(log.users[rows], log.items[rows], log.values[rows], feedback="counts", times=days[rows])
        for rows in (np.arange(len(log)), order)
    )
    protocol = EvaluationProtocol(split=Split(kind="temporal"))
    assert protocol.identity(one.fingerprint) == protocol.identity(other.fingerprint)
    assert np.array_equal(one.values, other.values)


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
    assert pairs_of(sampled.test_rows) == {
        pair for pair in pairs_of(whole.test_rows) if int(pair[0]) in sampled.test_users
    }


@pytest.mark.parametrize(
    ("ratings", "protocol", "cause"),
    [
        (Events.build([0], [0], feedback="events"), EvaluationProtocol(), "too little data"),
        (LOG, EvaluationProtocol(task="rating"), "needs explicit ratings"),
        (STARS, EvaluationProtocol(split=Split(kind="temporal")), "needs times"),
    ],
)
def test_a_fold_that_cannot_be_judged_says_why(ratings, protocol, cause):
    assert cause in prepare_fold(ratings, protocol, 0, 1).problem.reason


@pytest.mark.parametrize("split", [Split(kind="temporal"), Split(kind="rolling", windows=1)])
def test_landmarkers_never_see_the_only_test_window(split):
    whole, sample = (
        prepare_fold(LOG, EvaluationProtocol(split=split, sample=it), 0, 1)
        for it in (None, Sample(fraction=0.9))
    )
    assert sample.test_rows.times.max() < whole.window.start
