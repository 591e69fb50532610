"""The kernel of the pairwise models: draw a batch of triples, then take a gradient step for each."""

from typing import NamedTuple

import numpy as np

from cf4cf_cli.algorithms.factors import LANES
from cf4cf_cli.algorithms.lanes import load, sigmoid, spread, store, total
from cf4cf_cli.algorithms.ranking.models import even_steps
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.jit import kernel

_BATCH = 2048
_GROUP = 32
_MOST_TRIES = 1000  # at finding a negative, for a user who has nearly everything
_FILTER_BITS_PER_PAIR = 32  # or up to four times that, if it then has a bit for every cell
_HALF = np.uint64(32)


class Step(NamedTuple):
    rate: np.float32
    keep: np.float32  # what regularization leaves of a factor
    keep_negative: np.float32
    margin: np.float32  # of the hinge loss; NaN for the logistic one


class Sampler(NamedTuple):
    """Where triples come from. Users who have every item are left out."""

    users: np.ndarray  # the eligible users if `by_user`; else those of the eligible pairs
    items: np.ndarray  # the items of the eligible pairs
    by_user: bool
    in_turn: bool
    by_popularity: bool
    n_items: int
    starts: np.ndarray  # the training matrix
    owned: np.ndarray
    filter: (
        np.ndarray
    )  # a bit for each pair; bits wrap around, and so need confirming, if cells outnumber them

    @classmethod
    def of(
        cls,
        train: TrainingSet,
        positives_by: str,
        negatives_by: str,
        rng: np.random.Generator,
        weights: np.ndarray | None = None,
    ) -> "Sampler":
        """`weights` scale each pair's chance of being drawn."""
        starts, owned = train.matrix.indptr.astype(np.uint32), train.matrix.indices.astype(np.uint32)
        eligible = (train.user_counts > 0) & (train.user_counts < train.n_items)
        by_user = positives_by == "user" and weights is None
        if by_user:
            users, items = np.flatnonzero(eligible), owned[:0]
        else:
            pairs = np.flatnonzero(eligible[train.row_users])
            if weights is not None and len(pairs):
                shares = train.user_counts[train.row_users[pairs]] if positives_by == "user" else 1
                pairs = pairs[even_steps(weights[pairs] / shares, len(pairs))]
            if positives_by == "turn":
                rng.shuffle(pairs)
            users, items = train.row_users[pairs], owned[pairs]
        cells, allowed = train.n_users * (train.n_items | 1), _FILTER_BITS_PER_PAIR * len(owned)
        bits = cells if cells <= 4 * allowed else allowed
        words = np.zeros(1 << (bits // 64).bit_length(), np.uint64)
        modes = by_user, positives_by == "turn", negatives_by == "pair"
        sampler = cls(users.astype(np.uint32), items, *modes, train.n_items, starts, owned, words)
        _fill_filter(sampler)
        return sampler


@kernel
def learn(
    users: np.ndarray,
    items: np.ndarray,
    biases: np.ndarray,
    sampler: Sampler,
    step: Step,
    epochs: int,
    seed: int,
) -> None:
    triples = np.empty((_BATCH, 3), np.uint32)
    state = np.uint64(seed)
    epoch_length = len(sampler.owned) if sampler.by_user else len(sampler.users)
    for _ in range(epochs):
        for first in range(0, epoch_length, _BATCH):
            batch = triples[: min(_BATCH, epoch_length - first)]
            state = _draw_positives(sampler, first, batch, state)
            state = _draw_negatives(sampler, batch, state)
            _descend(users, items, biases, batch, step)


@kernel
def _descend(
    users: np.ndarray, items: np.ndarray, biases: np.ndarray, triples: np.ndarray, step: Step
) -> None:
    """Weighs a few triples before moving any, as lock-free threads would, so that their work overlaps."""
    pulls = np.zeros(_GROUP, np.float32)
    keep, keep_negative = spread(step.keep), spread(step.keep_negative)
    for first in range(0, len(triples), _GROUP):
        group = triples[first : first + _GROUP]
        for triple in range(len(group)):
            user, positive, negative = group[triple, 0], group[triple, 1], group[triple, 2]
            products = spread(np.float32(0))
            for column in range(0, users.shape[1], LANES):
                gap = load(items, positive, column) - load(items, negative, column)
                products = products + load(users, user, column) * gap
            pulls[triple] = biases[positive] - biases[negative] + total(products)
        _leads_to_pulls(pulls, step.rate, step.margin)
        for triple in range(len(group)):
            user, positive, negative = group[triple, 0], group[triple, 1], group[triple, 2]
            if positive == negative:  # no negative was found
                continue
            biases[positive] += pulls[triple]
            biases[negative] -= pulls[triple]
            pull = spread(pulls[triple])
            for column in range(0, users.shape[1], LANES):
                taste = load(users, user, column)
                liked, other = load(items, positive, column), load(items, negative, column)
                store(users, user, column, keep * taste + pull * (liked - other))
                store(items, positive, column, keep * liked + pull * taste)
                store(items, negative, column, keep_negative * other - pull * taste)


@kernel
def _leads_to_pulls(leads: np.ndarray, rate: np.float32, margin: np.float32) -> None:
    """Turns each positive's lead over its negative into the size of the step."""
    for triple in range(len(leads)):
        slope = sigmoid(-leads[triple]) if np.isnan(margin) else np.float32(leads[triple] < margin)
        leads[triple] = rate * slope


@kernel
def _draw_positives(sampler: Sampler, first: int, triples: np.ndarray, state: np.uint64) -> np.uint64:
    users, items, starts, owned = sampler.users, sampler.items, sampler.starts, sampler.owned
    for triple in range(len(triples)):
        state, bits = _random(state)
        if sampler.by_user:
            user = users[_below(bits, len(users))]
            item = owned[starts[user] + _below(bits << _HALF, starts[user + 1] - starts[user])]
        else:
            pair = np.uint64(first + triple) if sampler.in_turn else _below(bits, len(users))
            user, item = users[pair], items[pair]
        triples[triple, 0], triples[triple, 1] = user, item
    return state


@kernel
def _draw_negatives(sampler: Sampler, triples: np.ndarray, state: np.uint64) -> np.uint64:
    """Draws for all the triples, then again for those that drew an owned item; no branch hangs on a draw."""
    starts, owned, words, n_items = sampler.starts, sampler.owned, sampler.filter, sampler.n_items
    is_exact = (len(starts) - 1) * (n_items | 1) <= 64 * len(words)
    pending = np.arange(len(triples)).astype(np.uint32)
    for _ in range(_MOST_TRIES):
        for triple in pending:
            state, bits = _random(state)
            triples[triple, 2] = (
                owned[_below(bits, len(owned))] if sampler.by_popularity else _below(bits, n_items)
            )
        left = 0
        for triple in pending:
            word, bit = _place_in_filter(triples[triple, 0], triples[triple, 2], n_items, len(words))
            pending[left] = triple
            left += words[word] & bit != 0
        if not is_exact:
            suspects, left = pending[:left], 0
            for triple in suspects:
                user = triples[triple, 0]
                pending[left] = triple
                left += _contains(owned, starts[user], starts[user + 1], triples[triple, 2])
        pending = pending[:left]
        if not left:
            break
    for triple in pending:
        triples[triple, 2] = triples[triple, 1]
    return state


@kernel
def _fill_filter(sampler: Sampler) -> None:
    for user in range(len(sampler.starts) - 1):
        for item in sampler.owned[sampler.starts[user] : sampler.starts[user + 1]]:
            word, bit = _place_in_filter(np.uint32(user), item, sampler.n_items, len(sampler.filter))
            sampler.filter[word] |= bit


@kernel
def _place_in_filter(
    user: np.uint32, item: np.uint32, n_items: int, n_words: int
) -> tuple[np.uint64, np.uint64]:
    # An odd stride spreads the users evenly over a filter whose size is a power of two.
    cell = np.uint64(user) * np.uint64(n_items | 1) + np.uint64(item)
    return (cell >> np.uint64(6)) & np.uint64(n_words - 1), np.uint64(1) << (cell & np.uint64(63))


@kernel
def _contains(ascending: np.ndarray, start: np.uint32, end: np.uint32, item: np.uint32) -> bool:
    low, length = np.int64(start), np.int64(end) - np.int64(start)
    while length > 1:
        half = length >> 1
        low += half * (ascending[low + half] <= item)
        length -= half
    return bool(ascending[low] == item)


@kernel
def _random(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64: the next state, and 64 random bits."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@kernel
def _below(bits: np.uint64, limit: int) -> np.uint64:
    """An even draw below `limit`, from the upper half of `bits`."""
    return ((bits >> _HALF) * np.uint64(limit)) >> _HALF
