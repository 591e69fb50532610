"""`Blend`: weighs other algorithms, trends and a user's habits by how well they foretold held-out rows."""

import hashlib
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, PrivateAttr, ValidationInfo, model_validator
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms import registry
from cf4cf_cli.algorithms.base import Algorithm, Range
from cf4cf_cli.algorithms.ranking.evidence import (
    BOUGHT_BEFORE,
    HISTORY,
    KINDS,
    TRENDING,
    Evidence,
    is_sparse,
    kind_of,
    lists_own_items,
    look_up,
)
from cf4cf_cli.algorithms.ranking.features import COUNTS, Features
from cf4cf_cli.algorithms.ranking.softmax import Examples, fit_top_weights, fit_weights, softmax, variances
from cf4cf_cli.algorithms.training import NEW, Histories, Holdout, TestSet, TrainingSet
from cf4cf_cli.datasets.events import ROW_FIELDS, Shape
from cf4cf_cli.errors import InputError
from cf4cf_cli.hashing import derive_seed, digest
from cf4cf_cli.settings import Settings

UNLEARNT = "no held-out rows had a hit to learn from, so it keeps its starting weights"

IN_TIME: list[dict[str, Any]] = [
    {"name": "next", "use": "Sequential", "params": {"history_decay": 0.5}},
    {"name": "soon", "use": "Sequential", "params": {"history_decay": 0.9}},
    {
        "name": "walk",
        "use": "RP3beta",
        "params": {"half_life": 8, "alpha": 0.6, "beta": 0.2, "neighbours": 150},
    },
    {"name": "peers", "use": "UserKNN", "params": {"neighbours": 150, "half_life": 6}},
    {
        "name": "linear",
        "use": "SLIM",
        "params": {
            "regularization": 60,
            "dropout": 0.5,
            "user_damping": 0.4,
            "neighbours": 50,
            "half_life": 8,
        },
    },
    {
        "name": "dense linear",
        "use": "EASE",
        "params": {
            "regularization": 100,
            "dropout": 0.3,
            "user_damping": 0.3,
            "max_items": 2000,
            "half_life": 4,
        },
    },
]
AT_RANDOM: list[dict[str, Any]] = [
    {"use": "SLIM", "params": {"regularization": 80, "dropout": 1, "user_damping": 0.5}},
    {"use": "RP3beta"},
    {"use": "UserKNN"},
    {"use": "iALS", "params": {"factors": 32, "epochs": 6}},
]
FOR_REPEATS: list[dict[str, Any]] = [{"use": "BuyAgain"}]

_MISSES = 30  # about how many of a user's other candidates are sampled to stand for all of them
_FOR_NEW_USERS = 500  # candidates
_OLDER = 0.8  # the weight of a window, as a share of the next one's
_ENOUGH = 4000  # users with a hit, after which no more holdouts are needed
_LEAST_WINDOWS = 2
_ITEMS_AT_ONCE = 2**15
_CACHE_BYTES = 200 * 2**20

_examples_by_content: dict[str, tuple[Examples, float]] = {}  # with their seconds; the latest used last


class Member(Settings):
    """A config entry: a bare name, or a mapping in which `name` or `use` may be left out."""

    name: str = Field(min_length=1)
    use: str
    params: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        given = {"use": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        if given.get("tune") or given.get("grid"):
            raise InputError("a member of a blend takes no 'tune' or 'grid'; list a member for each setting")
        # The blend ranks for new users itself, so a member's fallback has no part to play.
        kept = {key: value for key, value in given.items() if key not in ("tune", "grid", "fallback")}
        return {"name": given.get("use"), "use": given.get("name")} | kept


class Blend(Algorithm):
    """Learns how to weigh several algorithms, trends and repeats, on rows held out of the training set.

    A user's candidates are each member's best items and the popular ones. A candidate with the features x
    has the share exp(w · x) ÷ Σ exp(w · x′) among them. The weights maximise Σ gain × log share over the
    holdouts' hits, less ½ Σ penalty × (w − starting weight)². A hit's gain is 1 ÷ √(its user's ideal DCG@10).
    The penalty is `shrinkage` for popularity and the trends. For any other feature it is that × (1 + 5 × its
    variance), doubled if it describes the item alone. On random folds, a second fit divides each gain by
    10 + the hit's place.
    """

    task = "ranking"
    revision = 2
    search_space: ClassVar = {"shrinkage": Range(0.3, 300.0)}

    members: list[Member] | None = Field(
        None, min_length=1, max_length=30
    )  # by default, some that suit the data
    starting_weights: dict[str, float] = Field(default_factory=dict)  # by feature; the others start neutral
    shrinkage: float = Field(15, gt=0)
    candidates: int = Field(50, ge=1, le=10_000)  # from each member, and twice as many popular items
    windows: int = Field(6, ge=0, le=20)  # the most holdouts to learn from
    users: int = Field(3000, ge=1)  # the most to learn from in each

    _folder: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _check_members(self, info: ValidationInfo) -> Self:
        self._folder = (info.context or {}).get("folder") if self.members else None
        names = [member.name for member in self.members or ()]
        for member in self.members or ():
            if names.count(member.name) > 1:
                raise InputError(f"two members are named {member.name}; give each a 'name' of its own")
            if member.use == "Blend":
                raise InputError("a blend cannot be a member of a blend; list its members instead")
        for name, algorithm in self._algorithms(self.members or []).items():
            if algorithm.task != "ranking":
                raise InputError(f"the member {name} predicts ratings; a blend takes ranking algorithms")
        return self

    @property
    def is_users_code(self) -> bool:  # type: ignore[override]
        return any(algorithm.is_users_code for algorithm in self._algorithms(self.members or []).values())

    def version(self) -> str:
        members = self._algorithms(self.members or IN_TIME + AT_RANDOM + FOR_REPEATS)
        return f"{self.revision} {digest(_identities(members))}"

    def memory(self, shape: Shape) -> int:
        members = self._algorithms(self.members or IN_TIME).values()
        examples = 1600 * _MISSES * min(shape.users * self.windows, _ENOUGH + self.users)
        return sum(member.memory(shape) for member in members) + 200 * shape.ratings + examples

    def fit(self, train: TrainingSet, seed: int) -> "BlendModel":
        members = self.members_for(train)
        parts = self.learning_examples(train, members)
        return self.weighed(self.evidence(train, members, seed), parts, train)

    def weighed(self, evidence: Evidence, parts: list[Examples], train: TrainingSet) -> "BlendModel":
        """The model whose weights are learnt from `parts`, which come latest first."""
        names = tuple(evidence.for_new_user(train, np.arange(1)))
        weights = {name: self.starting_weights.get(name, _neutral(name, names)) for name in names}
        note = UNLEARNT
        if parts:
            ages = np.arange(len(parts)) * train.is_temporal
            examples = Examples.joined(parts, list(_OLDER**ages), names)
            start = np.array(list(weights.values()))
            penalties = self.shrinkage * _caution(examples, start)
            # In time a hit far down is often a trend that the first fit missed, so it keeps its say.
            fit = fit_weights if train.is_temporal else fit_top_weights
            learnt = fit(examples, start, penalties).round(4)
            weights = dict(zip(names, learnt.tolist(), strict=True))
            note = _account(weights, examples, len(parts), train.is_temporal)
        blocks = np.array_split(np.arange(train.n_items), 1 + train.n_items // _ITEMS_AT_ONCE)
        for_new_users = [_weighted_sum(weights, evidence.for_new_user(train, items)) for items in blocks]
        return BlendModel(
            evidence, weights, softmax(np.concatenate(for_new_users), np.array([train.n_items])), note
        )

    def members_for(self, train: TrainingSet) -> dict[str, Algorithm]:
        if self.members:
            return self._algorithms(self.members)
        defaults = (
            [it for it in IN_TIME if _is_affordable(it["use"], train)] if train.is_temporal else AT_RANDOM
        )
        return self._algorithms(defaults + FOR_REPEATS * lists_own_items(train))

    def _algorithms(self, entries: list[Any]) -> dict[str, Algorithm]:
        members = map(Member.model_validate, entries)
        return {member.name: registry.create(member.use, member.params, self._folder) for member in members}

    def evidence(self, train: TrainingSet, members: dict[str, Algorithm], seed: int) -> Evidence:
        models = {name: member.fit(train, derive_seed(seed, name)) for name, member in members.items()}
        return Evidence.of(train, models, self.candidates)

    def learning_examples(self, train: TrainingSet, members: dict[str, Algorithm]) -> list[Examples]:
        """Those of the latest holdouts, and of earlier ones while hits are few."""
        parts: list[Examples] = []
        settings = _identities(members), self.candidates, self.users
        for holdout in islice(train.holdouts(), self.windows if train.is_temporal else min(self.windows, 2)):
            key = digest(settings, _content(holdout))
            if key in _examples_by_content:
                part, seconds = _examples_by_content.pop(key)
                train.borrow(key, seconds)
            else:
                start = time.process_time()
                # The seed is fixed, so that a later fit with another seed can use the same examples.
                part = _examples(self.evidence(holdout.train, members, 0), holdout, self.users)
                seconds = time.process_time() - start
            _examples_by_content[key] = part, seconds
            while sum(kept.features.nbytes for kept, _ in _examples_by_content.values()) > _CACHE_BYTES:
                del _examples_by_content[next(iter(_examples_by_content))]
            parts += [part] * bool(len(part.sizes))
            least = _LEAST_WINDOWS if train.is_temporal else 1
            if len(parts) >= least and sum(len(part.sizes) for part in parts) >= _ENOUGH:
                break
        return parts


@dataclass(frozen=True, eq=False)
class BlendModel:
    evidence: Evidence
    learnt: dict[str, float]  # each feature's weight
    item_scores: np.ndarray
    note: str

    def score_histories(self, histories: Histories) -> np.ndarray:
        return self.sparse_scores(histories).toarray()

    def sparse_scores(self, histories: Histories) -> csr_matrix:
        return self.scores_for_allowed(histories, None)

    def scores_for_allowed(self, histories: Histories, is_allowed: np.ndarray | None) -> csr_matrix:
        """Each candidate's share. Any other item scores 0."""
        candidates = self.evidence.candidates(histories, is_allowed)
        sizes = np.bincount(candidates.users, minlength=histories.n_users)
        shares = softmax(_weighted_sum(self.learnt, self.evidence.features(histories, candidates)), sizes)
        return candidates.matrix(shares, histories)

    def likeness(self, histories: Histories, is_allowed: np.ndarray | None) -> csr_matrix:
        """The members' mean score. With the trends, every item would be most like the same few."""
        candidates = self.evidence.candidates(histories, is_allowed)
        return candidates.matrix(candidates.scores.mean(axis=0), histories)

    def reasons(
        self, histories: Histories, items: np.ndarray, is_allowed: np.ndarray | None = None
    ) -> np.ndarray:
        """For listed items (users × length), which of `KINDS` lifts each most above other candidates.

        An item that was no candidate is there for its popularity, and `NO_ITEM` has the reason "".
        """
        candidates = self.evidence.candidates(histories, is_allowed)
        features, users = self.evidence.features(histories, candidates), candidates.users
        lifts = _lifts(self.learnt, features, users)
        keys = np.append(users * histories.n_items + candidates.items, np.iinfo(np.int64).max)
        wanted = np.arange(histories.n_users)[:, np.newaxis] * histories.n_items + items
        places = np.searchsorted(keys, wanted)
        kinds = np.where(
            keys[places] == wanted, np.append(lifts.argmax(axis=0), 0)[places], KINDS.index(TRENDING)
        )
        kinds[histories.user_counts == 0] = KINDS.index(TRENDING)
        return np.where(items < 0, "", np.array(KINDS, object)[kinds])


def _is_affordable(use: str, train: TrainingSet) -> bool:
    """On a large log, a default member is left out where it would cost more than all the others."""
    if use == "SLIM":
        return train.matrix.nnz <= 250_000 and train.n_items <= 20_000
    if use == "EASE":  # it stands in for SLIM, but only gives dense scores
        return not _is_affordable("SLIM", train) and not is_sparse(train)
    if use == "RP3beta":
        return np.square(train.user_counts, dtype=float).sum() <= 2e8  # the steps of a fit
    if use == "UserKNN":
        return (
            np.square(train.item_counts, dtype=float).sum() <= 1e5 * train.n_users
            and train.n_users <= 100_000
        )
    return True


def _lifts(weights: dict[str, float], features: Features, users: np.ndarray) -> np.ndarray:
    """`KINDS` × candidates: what each kind of evidence adds, beyond its mean for the user."""
    lifts = np.zeros((len(KINDS), len(users)))
    for name, values in features.items():
        lifts[KINDS.index(kind_of(name))] += weights[name] * values
    for lift in lifts:
        lift -= np.bincount(users, lift)[users] / np.bincount(users)[users]
    if "had" in features:  # whatever its members see in an item that a user had, they see because of that
        history, _, own = lifts
        had = features["had"] > 0
        lifts[0], lifts[2] = np.where(had, -np.inf, history), np.where(had, history + own, -np.inf)
    else:
        lifts[2] = -np.inf
    return lifts


def _account(weights: dict[str, float], examples: Examples, holdouts: int, in_time: bool) -> str:
    """Each kind of evidence's share of how much less likely the hits would be without it."""
    phrases = {
        HISTORY: "the user's history",
        TRENDING: "what is trending" if in_time else "what is popular",
        BOUGHT_BEFORE: "what the user had before",
    }

    def loss(without: str) -> float:
        kept = np.array([weights[name] * (kind_of(name) != without) for name in examples.names])
        return examples.loss(examples.shares(kept))

    gains = sorted(
        ((max(loss(kind) - loss(""), 0), phrase) for kind, phrase in phrases.items()), reverse=True
    )
    total = sum(gain for gain, _ in gains)
    shares = [f"{phrase} ({gain / total:.0%})" for gain, phrase in gains if gain > total / 200]
    source = ("earlier window" if in_time else "random fold") + "s" * (holdouts > 1)
    return f"leans on {', '.join(shares) or 'nothing in particular'}; learnt on {holdouts} {source}"


def _caution(examples: Examples, start: np.ndarray) -> np.ndarray:
    """Each feature's penalty, as a multiple of the shrinkage."""
    # What holds for all the users of an item is one fact, not one for each hit, so it is trusted less.
    is_of_item = np.array([kind_of(name) == TRENDING for name in examples.names])
    # The plain counts must stay free to find the log's own time scale.
    return np.where(
        np.isin(examples.names, COUNTS), 1, (1 + is_of_item) * (1 + 5 * variances(examples, start))
    )


def _neutral(name: str, names: tuple[str, ...]) -> float:
    """Every member counts alike, recent repeats come early, and popularity settles what they leave open."""
    if name == "had: lately 3":
        return 1
    if name.startswith("member ") and " × " not in name:
        return 4 / sum(other.startswith("member ") and " × " not in other for other in names)
    return 0.5 * (name == ("trend 0.5" if "trend 0.5" in names else "popularity"))


def _weighted_sum(weights: dict[str, float], features: Features) -> np.ndarray:
    total = np.zeros(len(features["popularity"]), np.float32)
    for name, values in features.items():
        total += np.float32(weights[name]) * values
    return total


def _gains(test: TestSet, n_items: int) -> csr_matrix:
    """Test users × items. NDCG would give a hit 1 ÷ ideal, but the root of that learns with less noise."""
    counts = np.diff(test.starts)
    ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))[counts.clip(1, 10) - 1]
    users, is_listable = np.repeat(np.arange(len(counts)), counts), test.items != NEW
    entries = ideal[users[is_listable]] ** -0.5, (users[is_listable], test.items[is_listable])
    return csr_matrix(entries, (len(counts), n_items), np.float32)


def _examples(evidence: Evidence, holdout: Holdout, most_users: int) -> Examples:
    train, test, rng = holdout.train, holdout.test, np.random.default_rng(0)
    gains = _gains(test, train.n_items)
    is_known = np.append(train.user_counts, 0)[test.users] > 0
    usable = np.flatnonzero(is_known & (np.diff(gains.indptr) > 0))
    chosen = np.sort(rng.permutation(usable)[:most_users])
    histories = train.take(test.users[chosen])
    candidates = evidence.candidates(histories)
    earned = look_up(gains[chosen], candidates.users, candidates.items)
    # Misses near the top of a list are the ones to tell from hits, so more of those are drawn.
    odds = 1 / (candidates.places + 5)
    chances = np.minimum(_MISSES * odds / np.bincount(candidates.users, odds)[candidates.users], 1)
    chances[earned > 0] = 1
    has_hit = np.bincount(candidates.users, earned)[candidates.users] > 0
    kept = np.flatnonzero(has_hit & (rng.random(len(chances)) < chances))
    features = evidence.features(histories, candidates.take(kept))
    sizes = np.unique(candidates.users[kept], return_counts=True)[1]
    offsets = -np.log(chances[kept]).astype(np.float32)
    parts = [
        Examples(tuple(features), np.array(list(features.values()), np.float32), sizes, earned[kept], offsets)
    ]
    # New users all see the same list, so one group stands for them.
    popular = evidence.popular.items[:_FOR_NEW_USERS]
    wanted = (~is_known @ gains)[popular] * ((len(chosen) + 1) / (len(usable) + 1))
    if wanted.any():
        values = np.array(list(evidence.for_new_user(train, popular).values()), np.float32)
        offsets = np.zeros(len(popular), np.float32)
        parts.append(
            Examples(tuple(features), values, np.array([len(popular)]), wanted.astype(np.float32), offsets)
        )
    return Examples.joined(parts, [1] * len(parts), tuple(features))


def _identities(members: dict[str, Algorithm]) -> list[Any]:
    return [(name, type(it).__name__, it.parameters(), it.version()) for name, it in members.items()]


def _content(holdout: Holdout) -> str:
    """A digest of all that a member or a feature can read of a holdout."""
    train, rows = holdout.train, holdout.train.all_rows
    arrays = [getattr(rows, name) for name in ROW_FIELDS] + list(holdout.test)
    for matrix in (train.matrix, train.excluded):
        arrays += [matrix.indptr, matrix.indices]
    hashes = [it is not None and hashlib.sha256(np.ascontiguousarray(it).data).hexdigest() for it in arrays]
    ids = [
        hashlib.sha256("\0".join(it.to_pylist()).encode()).hexdigest()
        for it in (rows.user_ids, rows.item_ids)
    ]
    return digest(hashes, ids, train.clock, train.is_temporal, rows.feedback, rows.scale)
