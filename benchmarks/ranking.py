"""Training and evaluation in the ranking task, beside implicit, cornac and irspack."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.peer_study import MOST_EASE_ITEMS, cornac_rows
from benchmarks.timing import OURS, Timing, timed
from cf4cf_cli.algorithms.ranking.ease import ItemForm
from cf4cf_cli.algorithms.ranking.models import FactorModel, ItemWeights
from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.evaluation import evaluate
from cf4cf_cli.baselevel.folds import Fold
from cf4cf_cli.baselevel.metrics import measure
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.baselevel.run import fit, warm_up

ALL_METRICS = ("auc", "ndcg", "map", "mrr", "ndcg@10", "precision@10", "recall@10", "hit_rate@10")
BPR = {"epochs": 30, "learning_rate": 0.05, "regularization": 0.0025}
NEIGHBOURS = 100
EASE_PENALTY = 250


# What to time, and how its result becomes a model that cf4cf's own evaluation can judge.
Contender = tuple[Callable[[], Any], Callable[[Any], Any]]


def compare_bpr(fold: Fold, factors: int) -> list[Timing]:
    """The peers visit pairs evenly, as MBPRMF does; BPRMF draws users evenly, as MyMediaLite does."""
    import cornac
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    rate, penalty, epochs = BPR["learning_rate"], BPR["regularization"], int(BPR["epochs"])
    matrix, rows = fold.train.binary, cornac_rows(fold.train.binary)

    def by_implicit() -> Any:
        model = BayesianPersonalizedRanking(
            factors, rate, penalty, iterations=epochs, num_threads=1, random_state=1
        )
        model.fit(matrix, show_progress=False)
        return model

    def by_cornac() -> Any:
        return cornac.models.BPR(
            k=factors, max_iter=epochs, learning_rate=rate, lambda_reg=penalty, seed=1
        ).fit(rows)

    def with_biases(model: Any) -> FactorModel:
        users = np.column_stack([model.u_factors, np.ones(len(model.u_factors))])
        return FactorModel.of(users, np.column_stack([model.i_factors, model.i_biases]))

    peers = _compare(
        fold,
        "",
        {
            "implicit": (by_implicit, lambda model: FactorModel.of(model.user_factors, model.item_factors)),
            "cornac": (by_cornac, with_biases),
        },
    )
    timings = []
    for name in "BPRMF", "MBPRMF", "WBPRMF", "SMRMF":
        work = f"{name}, {factors} factors"
        timings += _compare(fold, work, {OURS: _ours(fold, name, factors=factors, negative_share=1, **BPR)})
        timings += [Timing(work, peer.tool, peer.seconds, peer.quality) for peer in peers]
    return timings


def compare_neighbours(fold: Fold) -> list[Timing]:
    from implicit.nearest_neighbours import CosineRecommender
    from irspack import CosineKNNRecommender, RP3betaRecommender

    matrix = fold.train.binary
    doubles = matrix.astype(np.float64)

    def by_implicit() -> Any:
        model = CosineRecommender(K=NEIGHBOURS, num_threads=1)
        model.fit(doubles, show_progress=False)
        return model

    def product(weights: Any) -> ItemWeights:
        return ItemWeights(csr_matrix(weights, dtype=np.float32))

    cosine = partial(
        CosineKNNRecommender, doubles, shrinkage=0, normalize=True, top_k=NEIGHBOURS, n_threads=1
    )
    walk = partial(RP3betaRecommender, doubles, alpha=0.8, beta=0.3, top_k=NEIGHBOURS, n_threads=1)
    return _compare(
        fold,
        "ItemKNN",
        {
            OURS: _ours(fold, "ItemKNN", neighbours=NEIGHBOURS, shrinkage=0),
            "implicit": (by_implicit, lambda model: product(model.similarity)),
            "irspack": (lambda: cosine().learn(), lambda model: product(model.W)),
        },
    ) + _compare(
        fold,
        "RP3beta",
        {
            OURS: _ours(fold, "RP3beta", neighbours=NEIGHBOURS),
            "irspack": (lambda: walk().learn(), lambda model: product(model.W)),
        },
    )


def compare_ease(fold: Fold) -> list[Timing]:
    import cornac
    from irspack import DenseSLIMRecommender

    items = np.sort(np.argsort(-fold.train.item_counts, kind="stable")[:MOST_EASE_ITEMS])
    columns = fold.train.binary[:, items]
    rows = cornac_rows(columns)

    def widened(weights: np.ndarray) -> ItemForm:
        return ItemForm(np.ascontiguousarray(weights, np.float32), items)

    by_cornac = partial(cornac.models.EASE, lamb=EASE_PENALTY, posB=False, verbose=False)
    return _compare(
        fold,
        "EASE",
        {
            OURS: _ours(fold, "EASE", regularization=EASE_PENALTY, max_items=MOST_EASE_ITEMS),
            "irspack": (
                lambda: DenseSLIMRecommender(columns, reg=EASE_PENALTY).learn(),
                lambda m: widened(m.W),
            ),
            "cornac": (lambda: by_cornac().fit(rows), lambda model: widened(model.B)),
        },
    )


def compare_evaluation(fold: Fold, factors: int) -> list[Timing]:
    """The same factors for all. cf4cf ranks every item for every metric; the peers stop at the top 10."""
    from implicit.cpu.als import AlternatingLeastSquares
    from implicit.evaluation import ranking_metrics_at_k
    from irspack import BaseRecommender, Evaluator

    recommender: Recommender = _ours(fold, "WRMF", factors=factors, epochs=3)[0]()
    model, train = recommender.model, fold.train.binary
    # The peers can judge only the users and the items that have training rows.
    users, items = np.repeat(fold.test.users, np.diff(fold.test.starts)), fold.test.items
    is_known = (users != NEW) & (items != NEW)
    test = csr_matrix((np.ones(is_known.sum(), np.float32), (users[is_known], items[is_known])), train.shape)
    tested = np.unique(users[is_known])
    theirs = AlternatingLeastSquares(factors=factors, num_threads=1)
    theirs.user_factors, theirs.item_factors = model.user_factors, np.ascontiguousarray(model.item_columns.T)

    class Fixed(BaseRecommender):
        def _learn(self) -> None: ...

        def get_score(self, users: np.ndarray) -> np.ndarray:
            return model.user_factors[tested[users]] @ model.item_columns

        def get_score_block(self, begin: int, end: int) -> np.ndarray:
            return model.user_factors[tested[begin:end]] @ model.item_columns

    def ours() -> float:
        ranks = evaluate(recommender, fold)
        return {name: measure(name, ranks) for name in ALL_METRICS}["ndcg@10"]

    evaluator, fixed = Evaluator(test[tested], cutoff=10, n_threads=1), Fixed(train[tested])
    contenders = {
        OURS: ours,
        "implicit": lambda: ranking_metrics_at_k(theirs, train, test, 10, False, num_threads=1)["ndcg"],
        "irspack": lambda: evaluator.get_score(fixed)["ndcg"],
    }
    results = {tool: timed(work) for tool, work in contenders.items()}
    work = f"ranking evaluation, {factors} factors"
    return [Timing(work, tool, seconds, f"ndcg@10 {ndcg:.4f}") for tool, (seconds, ndcg) in results.items()]


def _ours(fold: Fold, name: str, **params: Any) -> Contender:
    configuration = Configuration(name=name, use=name, params=params)
    warm_up(configuration)

    def train() -> Any:
        fold.train.forget()
        return fit(fold.train, configuration, fold.seed)

    return train, lambda recommender: recommender.model


def _compare(fold: Fold, work: str, contenders: dict[str, Contender]) -> list[Timing]:
    timings, popular = [], _ours(fold, "MostPopular")[0]()  # every model gets the same fallback
    for tool, (train, as_model) in contenders.items():
        seconds, trained = timed(train)
        ranks = evaluate(replace(popular, model=as_model(trained)), fold)
        quality = f"ndcg@10 {measure('ndcg@10', ranks):.4f}, auc {measure('auc', ranks):.3f}"
        timings.append(Timing(work, tool, seconds, quality))
    return timings
