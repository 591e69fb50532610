"""Training and evaluation in the ranking task, beside implicit, cornac and irspack."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.inputs import Input
from benchmarks.peer_lists import implicit_ials
from benchmarks.peer_study import cornac_bpr, cornac_rows, irspack_ials
from benchmarks.settings import BPR, EASE_PENALTY, ENTRIES, MOST_EASE_ITEMS, NEIGHBOURS
from benchmarks.timing import OURS, Timing, timed
from cf4cf_cli.algorithms.ranking.ease import ItemForm
from cf4cf_cli.algorithms.ranking.models import FactorModel, ItemWeights
from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.evaluation import evaluate
from cf4cf_cli.baselevel.folds import Fold
from cf4cf_cli.baselevel.metrics import measure
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.baselevel.run import fit, run, warm_up

ALL_METRICS = ("auc", "ndcg", "map", "mrr", "ndcg@10", "precision@10", "recall@10", "hit_rate@10")
PAPER_ALGORITHMS = ["BPRMF", "WBPRMF", {"use": "SMRMF", "params": {"margin": 0}}, "WRMF", "MostPopular"]

# What to time, and how its result becomes a model that cf4cf's own evaluation can judge.
Contender = tuple[Callable[[], Any], Callable[[Any], Any]]


def compare_bpr(data: Input, factors: int = 10) -> list[Timing]:
    """The peers visit pairs evenly, as MBPRMF does; BPRMF draws users evenly, as MyMediaLite does."""
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    rate, penalty, epochs = BPR["learning_rate"], BPR["regularization"], int(BPR["epochs"])
    fold = data.fold()
    matrix, rows = fold.train.binary, cornac_rows(fold.train.binary)

    def by_implicit() -> Any:
        model = BayesianPersonalizedRanking(
            factors, rate, penalty, iterations=epochs, num_threads=1, random_state=1
        )
        model.fit(matrix, show_progress=False)
        return model

    def with_biases(model: Any) -> FactorModel:
        users = np.column_stack([model.u_factors, np.ones(len(model.u_factors))])
        return FactorModel.of(users, np.column_stack([model.i_factors, model.i_biases]))

    work = "training the BPR family"
    contenders = {
        "implicit": (by_implicit, _implicit_factors),
        "cornac": (partial(cornac_bpr, rows, factors), with_biases),
    }
    timings, peers = [], _compare(fold, work, contenders)
    for name in "BPRMF", "MBPRMF", "WBPRMF", "SMRMF":
        ours = _compare(fold, work, {OURS: _ours(fold, name, factors=factors, negative_share=1, **BPR)})
        timings += [replace(it, case=f"{name}, {factors} factors") for it in ours + peers]
    return timings


def compare_ials(data: Input) -> list[Timing]:
    """Both peers take three steps of conjugate gradients for each row, which is their default."""
    fold = data.fold()
    matrix = fold.train.binary

    def by_implicit(factors: int) -> Any:
        model = implicit_ials(factors)
        model.fit(matrix, show_progress=False)
        return model

    def embeddings(model: Any) -> FactorModel:
        return FactorModel.of(model.get_user_embedding(), model.get_item_embedding())

    timings = []
    for params in ENTRIES["iALS-32"]["params"], ENTRIES["iALS"]["params"]:
        factors = params["factors"]
        contenders = {
            OURS: _ours(fold, "iALS", weigh_counts=False, **params),
            "implicit": (partial(by_implicit, factors), _implicit_factors),
            "irspack": (partial(irspack_ials, matrix, factors), embeddings),
        }
        timings += _compare(fold, "training iALS", contenders, f"{factors} factors")
    return timings


def compare_neighbours(data: Input) -> list[Timing]:
    from implicit.nearest_neighbours import CosineRecommender
    from irspack import CosineKNNRecommender, RP3betaRecommender

    fold = data.fold()
    doubles = fold.train.binary.astype(np.float64)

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
        "training ItemKNN",
        {
            OURS: _ours(fold, "ItemKNN", neighbours=NEIGHBOURS, shrinkage=0),
            "implicit": (by_implicit, lambda model: product(model.similarity)),
            "irspack": (lambda: cosine().learn(), lambda model: product(model.W)),
        },
    ) + _compare(
        fold,
        "training RP3beta",
        {
            OURS: _ours(fold, "RP3beta", neighbours=NEIGHBOURS),
            "irspack": (lambda: walk().learn(), lambda model: product(model.W)),
        },
    )


def compare_ease(data: Input) -> list[Timing]:
    import cornac
    from irspack import DenseSLIMRecommender

    fold = data.fold()
    items = np.sort(np.argsort(-fold.train.item_counts, kind="stable")[:MOST_EASE_ITEMS])
    columns = fold.train.binary[:, items]
    rows = cornac_rows(columns)

    def widened(weights: np.ndarray) -> ItemForm:
        return ItemForm(np.ascontiguousarray(weights, np.float32), items)

    by_cornac = partial(cornac.models.EASE, lamb=EASE_PENALTY, posB=False, verbose=False)
    return _compare(
        fold,
        "training EASE",
        {
            OURS: _ours(fold, "EASE", regularization=EASE_PENALTY, max_items=MOST_EASE_ITEMS),
            "irspack": (
                lambda: DenseSLIMRecommender(columns, reg=EASE_PENALTY).learn(),
                lambda m: widened(m.W),
            ),
            "cornac": (lambda: by_cornac().fit(rows), lambda model: widened(model.B)),
        },
    )


def compare_evaluation(data: Input) -> list[Timing]:
    fold = data.fold()
    return _evaluation(fold, 10) + _evaluation(fold, 64)


def _evaluation(fold: Fold, factors: int) -> list[Timing]:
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
    return [
        Timing("ranking evaluation", tool, seconds, f"{factors} factors", f"ndcg@10 {ndcg:.4f}")
        for tool, (seconds, ndcg) in results.items()
    ]


def paper_algorithms(data: Input) -> list[Timing]:
    configurations = [Configuration.model_validate(entry) for entry in PAPER_ALGORITHMS]
    for configuration in configurations:
        warm_up(configuration)
    data.fold()  # reads the dataset

    def one_fold() -> list[float]:
        fold = data.fold()
        outcomes = [run(fold, configuration).outcome for configuration in configurations]
        return [measure(name, outcome) for outcome in outcomes for name in ALL_METRICS]

    return [Timing("one fold of the papers' five algorithms", OURS, timed(one_fold)[0])]


def _implicit_factors(model: Any) -> FactorModel:
    return FactorModel.of(model.user_factors, model.item_factors)


def _ours(fold: Fold, name: str, **params: Any) -> Contender:
    configuration = Configuration(name=name, use=name, params=params)
    warm_up(configuration)

    def train() -> Any:
        fold.train.forget()
        return fit(fold.train, configuration, fold.seed)

    return train, lambda recommender: recommender.model


def _compare(fold: Fold, work: str, contenders: dict[str, Contender], case: str = "") -> list[Timing]:
    timings, popular = [], _ours(fold, "MostPopular")[0]()  # every model gets the same fallback
    for tool, (train, as_model) in contenders.items():
        seconds, trained = timed(train)
        ranks = evaluate(replace(popular, model=as_model(trained)), fold)
        quality = f"ndcg@10 {measure('ndcg@10', ranks):.4f}, auc {measure('auc', ranks):.3f}"
        timings.append(Timing(work, tool, seconds, case, quality))
    return timings
