"""A recommender on a fold's test rows: its errors, or each test item's place, found by counting."""

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.top_items import NO_ITEM, first_items, top_items
from cf4cf_cli.algorithms.training import NEW, TestSet
from cf4cf_cli.baselevel.folds import Fold
from cf4cf_cli.baselevel.outcomes import UNLISTED, Errors, Outcome, Ranks
from cf4cf_cli.baselevel.recommender import Recommender, diverged, require_finite
from cf4cf_cli.jit import helper, kernel

Counts = tuple[np.ndarray, np.ndarray, np.ndarray]  # for each test item: `above`, `tied` and `places`


def evaluate(recommender: Recommender, fold: Fold) -> Outcome:
    if fold.protocol.task == "ranking":
        return _ranks(recommender, fold)
    test = fold.test
    predictions = recommender.predict(np.repeat(test.users, np.diff(test.starts)), test.items)
    return Errors(test.starts, predictions - test.values, fold.test_users, fold.is_new)


def exposure(lists: np.ndarray, item_counts: np.ndarray, n_users: int) -> tuple[np.ndarray, np.ndarray]:
    """The `best_places` and the `novelties` of some lists, from the number of users of each item."""
    length, is_listed = lists.shape[1], lists != NO_ITEM
    best_places = np.full(len(item_counts) if length else 0, length + 1, np.int32)
    np.minimum.at(best_places, lists[is_listed], np.nonzero(is_listed)[1] + 1)
    best_places[best_places > length] = 0
    novelties = np.where(is_listed, np.log2(n_users / np.maximum(item_counts[lists], 1)), np.nan)
    return best_places, novelties.astype(np.float32)


def _ranks(recommender: Recommender, fold: Fold) -> Ranks:
    test, train, order = fold.test, fold.train, recommender.tie_order
    histories = train.take(test.users)
    excluded = histories.excluded
    listable = (train.n_items - np.diff(excluded.indptr)).astype(np.int32)
    # A new item ties with the other new ones, behind every item that can be listed.
    above = np.repeat(listable, np.diff(test.starts))
    tied, places = np.full_like(above, fold.new_items), np.full_like(above, UNLISTED)
    lists = np.empty((len(test.users), min(fold.protocol.list_length, train.n_items)), np.int32)
    entries, counts = np.empty(np.diff(test.starts).max(initial=0), np.int64), (above, tied, places)
    pattern, tested = (excluded.indptr, excluded.indices), (test.starts, test.items)
    for positions, scores in recommender.personal_score_blocks(histories):
        if lists.size:
            lists[positions] = top_items(scores, excluded[positions], order, lists.shape[1])[0]
        if not _count_rivals(scores, positions, pattern, tested, order.places, counts, entries):
            raise diverged()
    if (gets_fallback := ~recommender.is_personal(histories)).any():
        theirs = excluded if gets_fallback.all() else excluded[gets_fallback]
        _count_in_fallback(recommender, theirs, gets_fallback, test, counts)
        if lists.size:
            lists[gets_fallback] = first_items(theirs, order, lists.shape[1])
    best_first = np.argsort(fold.test_rows.users.astype(np.int64) << 32 | places)
    best_places, novelties = exposure(lists, train.item_counts, train.n_users)
    return Ranks(
        test.starts,
        listable + np.int32(fold.new_items),
        above[best_first],
        tied[best_first],
        best_places,
        places[best_first],
        novelties,
        fold.test_users,
        fold.is_new,
    )


def _count_in_fallback(
    recommender: Recommender, excluded: csr_matrix, is_chosen: np.ndarray, test: TestSet, counts: Counts
) -> None:
    """For the chosen test users, whose rows `excluded` has. The tie order ranks the fallback's scores."""
    assert recommender.fallback_scores is not None
    require_finite(recommender.fallback_scores)
    order, (above, tied, places) = recommender.tie_order, counts
    falling = -recommender.fallback_scores[order.items]
    is_first = np.append(True, falling[1:] != falling[:-1])
    ties, bounds = np.cumsum(is_first) - 1, np.append(np.flatnonzero(is_first), len(falling))
    # One sorted array holds every user's excluded places, each user in a range of their own.
    offsets = np.arange(excluded.shape[0]) * len(falling)
    gaps = np.sort(np.repeat(offsets, np.diff(excluded.indptr)) + order.places.take(excluded.indices))
    entries = np.flatnonzero(np.repeat(is_chosen, np.diff(test.starts)) & (test.items != NEW))
    rows = np.repeat(np.cumsum(is_chosen) - 1, np.diff(test.starts))[entries]

    def listed_before(place: np.ndarray) -> np.ndarray:
        return place - (np.searchsorted(gaps, offsets[rows] + place) - excluded.indptr[rows])

    own = order.places[test.items[entries]]
    above[entries], places[entries] = listed_before(bounds[ties[own]]), listed_before(own)
    tied[entries] = listed_before(bounds[ties[own] + 1]) - above[entries]


@kernel
def _count_rivals(
    scores: np.ndarray,
    positions: np.ndarray,
    excluded: tuple[np.ndarray, np.ndarray],
    tested: tuple[np.ndarray, np.ndarray],
    tie_places: np.ndarray,
    counts: Counts,
    entries: np.ndarray,
) -> bool:
    """False if a score is not finite. Two test items share each pass; an odd one out goes with itself."""
    (starts, items), (above, tied, places) = tested, counts
    for row in range(len(positions)):
        line, user, poison = scores[row], positions[row], np.float32(0)
        for item in range(len(line)):
            poison += line[item] * np.float32(0)  # NaN if any score is NaN or infinite
        if poison != 0:
            return False
        for entry in range(excluded[0][user], excluded[0][user + 1]):
            line[excluded[1][entry]] = -np.inf
        start, end = starts[user], starts[user + 1]
        count, zero = 0, -1
        for entry in range(start, end):
            # Sparse models score most items 0, and one of those is counted for all.
            if items[entry] != NEW and (line[items[entry]] != 0 or zero < 0):
                zero = entry if line[items[entry]] == 0 else zero
                entries[count] = entry
                count += 1
        for pair in range(0, count, 2):
            first, second = entries[pair], entries[pair + (pair + 1 < count)]
            one, other = line[items[first]], line[items[second]]
            above_one = tied_one = above_other = tied_other = np.int32(0)
            for item in range(len(line)):
                # The casts keep the counters 32 bits wide, which doubles the lanes of a vector.
                above_one = np.int32(above_one + (line[item] > one))
                tied_one = np.int32(tied_one + (line[item] == one))
                above_other = np.int32(above_other + (line[item] > other))
                tied_other = np.int32(tied_other + (line[item] == other))
            above[first], tied[first] = above_one, tied_one
            above[second], tied[second] = above_other, tied_other
        count = 0
        for entry in range(start, end):
            if items[entry] != NEW:
                if line[items[entry]] == 0:
                    above[entry], tied[entry] = above[zero], tied[zero]
                places[entry], entries[count] = above[entry], entry
                count += tied[entry] > 1
        _count_earlier_ties(line, entries[:count], items, tie_places, above, places)
    return True


@helper
def _count_earlier_ties(
    line: np.ndarray,
    entries: np.ndarray,
    items: np.ndarray,
    tie_places: np.ndarray,
    above: np.ndarray,
    places: np.ndarray,
) -> None:
    for pair in range(0, len(entries), 2):
        first, second = entries[pair], entries[pair + (pair + 1 < len(entries))]
        one, other = line[items[first]], line[items[second]]
        one_place, other_place = tie_places[items[first]], tie_places[items[second]]
        before_one = before_other = np.int32(0)
        for item in range(len(line)):
            before_one = np.int32(before_one + ((line[item] == one) & (tie_places[item] < one_place)))
            before_other = np.int32(before_other + ((line[item] == other) & (tie_places[item] < other_place)))
        places[first], places[second] = above[first] + before_one, above[second] + before_other
