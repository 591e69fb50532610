"""The models of the library implicit, under its own parameter names and defaults."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Algorithm, Range, Ranker
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import TrainingSet


class ImplicitAlgorithm(Algorithm):
    task = "ranking"
    libraries = ("implicit",)
    wraps: ClassVar[str]

    def fit(self, train: "TrainingSet", seed: int) -> Ranker:
        from cf4cf_cli.algorithms.adapters.implicit_models import fit_implicit

        return fit_implicit(resolve_name(self.wraps)(**self.parameters()), train, seed)


class _Factors(ImplicitAlgorithm):
    factors: int = Field(100, ge=1, le=4096)

    def memory(self, shape: Shape) -> int:
        rows = shape.users + shape.items + self.factors
        return 4 * FLOAT_BYTES * (self.factors + 2) * rows + 40 * shape.ratings


class ALS(_Factors):
    """implicit's alternating least squares (Hu, Koren and Volinsky, ICDM 2008)."""

    wraps = "implicit.cpu.als:AlternatingLeastSquares"
    search_space: ClassVar = {
        "factors": Range(8, 128),
        "regularization": Range(0.01, 300.0),
        "alpha": Range(1.0, 100.0),
    }

    iterations: int = Field(15, ge=1)
    regularization: float = Field(0.01, gt=0)
    alpha: float = Field(1, gt=0)  # the whole weight of a positive, not its excess over the other cells' 1
    use_cg: bool = True


class BPR(_Factors):
    """implicit's Bayesian personalised ranking (Rendle et al., UAI 2009)."""

    wraps = "implicit.cpu.bpr:BayesianPersonalizedRanking"
    search_space: ClassVar = {
        "factors": Range(8, 128),
        "learning_rate": Range(0.002, 0.2),
        "regularization": Range(0.0001, 0.1),
    }

    iterations: int = Field(100, ge=1)
    learning_rate: float = Field(0.01, gt=0)
    regularization: float = Field(0.01, ge=0)
    verify_negative_samples: bool = True


class LMF(_Factors):
    """implicit's logistic matrix factorisation (Johnson, NIPS workshop 2014)."""

    wraps = "implicit.cpu.lmf:LogisticMatrixFactorization"
    search_space: ClassVar = {
        "factors": Range(8, 128),
        "learning_rate": Range(0.05, 2.0),
        "regularization": Range(0.05, 50.0),
    }

    factors: int = Field(30, ge=1, le=4096)
    iterations: int = Field(30, ge=1)
    learning_rate: float = Field(1, gt=0)
    regularization: float = Field(0.6, ge=0)
    neg_prop: int = Field(30, ge=1)


class Cosine(ImplicitAlgorithm):
    """implicit's item neighbours by cosine."""

    wraps = "implicit.nearest_neighbours:CosineRecommender"
    search_space: ClassVar = {"K": Range(10, 500)}

    K: int = Field(20, ge=1, le=1_000_000)

    def memory(self, shape: Shape) -> int:
        # The library reserves K places for every item, however few items there are.
        return 48 * shape.items * self.K + 96 * shape.ratings


class TFIDF(Cosine):
    """implicit's item neighbours by the cosine of TF-IDF weights."""

    wraps = "implicit.nearest_neighbours:TFIDFRecommender"


class BM25(Cosine):
    """implicit's item neighbours by Okapi BM25 weights."""

    wraps = "implicit.nearest_neighbours:BM25Recommender"
    search_space: ClassVar = Cosine.search_space | {"K1": Range(0.1, 200.0), "B": Range(0.0, 1.0, log=False)}

    K1: float = Field(1.2, ge=0)
    B: float = Field(0.75, ge=0, le=1)
