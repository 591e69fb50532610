"""The models of the library Surprise, under its own parameter names and defaults."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from cf4cf_cli.algorithms.base import Algorithm, Predictor, Range
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import TrainingSet

DOUBLE_BYTES = 8


class SurpriseAlgorithm(Algorithm):
    task = "rating"
    libraries = ("scikit-surprise",)
    wraps: ClassVar[str]

    def fit(self, train: "TrainingSet", seed: int) -> Predictor:
        from cf4cf_cli.algorithms.adapters.surprise_fitting import fit_surprise, shared_trainset

        return fit_surprise(
            resolve_name(self.wraps)(**self._arguments()), shared_trainset(train), train, seed
        )

    def memory(self, shape: Shape) -> int:
        # Surprise holds each rating twice, as a Python tuple.
        return 320 * sum(shape) + self._model_bytes(shape)

    def _model_bytes(self, shape: Shape) -> int:
        return 0

    def _arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class BaselineOptions(Settings):
    """What is left out has Surprise's default for the method."""

    method: Literal["als", "sgd"] = "als"
    n_epochs: int | None = Field(None, ge=1)
    reg_u: float | None = Field(None, ge=0)
    reg_i: float | None = Field(None, ge=0)
    reg: float | None = Field(None, ge=0)
    learning_rate: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        for key in ("reg", "learning_rate") if self.method == "als" else ("reg_u", "reg_i"):
            if getattr(self, key) is not None:
                raise InputError(f"'{key}' has no effect with the method {self.method}; remove it")
        return self


class SimilarityOptions(Settings):
    name: Literal["msd", "cosine", "pearson", "pearson_baseline"] = "msd"
    user_based: bool = True
    min_support: int = Field(1, ge=1)
    shrinkage: float = Field(100, ge=0)  # for pearson_baseline


class BaselineOnly(SurpriseAlgorithm):
    """Surprise's mean plus user and item biases (Koren, TKDD 2010)."""

    wraps = "surprise:BaselineOnly"

    bsl_options: BaselineOptions = BaselineOptions()


class _Descent(SurpriseAlgorithm):
    search_space: ClassVar = {
        "n_factors": Range(4, 128),
        "n_epochs": Range(10, 60),
        "lr_all": Range(0.001, 0.03),
        "reg_all": Range(0.005, 0.5),
    }

    n_factors: int = Field(100, ge=1, le=4096)
    n_epochs: int = Field(20, ge=1)
    init_mean: float = 0
    init_std_dev: float = Field(0.1, ge=0)
    lr_all: float = Field(0.005, gt=0)
    reg_all: float = Field(0.02, ge=0)
    lr_bu: float | None = Field(None, ge=0)
    lr_bi: float | None = Field(None, ge=0)
    lr_pu: float | None = Field(None, ge=0)
    lr_qi: float | None = Field(None, ge=0)
    reg_bu: float | None = Field(None, ge=0)
    reg_bi: float | None = Field(None, ge=0)
    reg_pu: float | None = Field(None, ge=0)
    reg_qi: float | None = Field(None, ge=0)

    def _model_bytes(self, shape: Shape) -> int:
        return 3 * DOUBLE_BYTES * self.n_factors * (shape.users + shape.items)


class SVD(_Descent):
    """Surprise's matrix factorisation with biases (Koren, Bell and Volinsky, Computer 2009)."""

    wraps = "surprise:SVD"

    biased: bool = True


class SVDpp(_Descent):
    """Surprise's SVD++, whose time grows with the square of a user's ratings (Koren, KDD 2008)."""

    wraps = "surprise:SVDpp"

    n_factors: int = Field(20, ge=1, le=4096)
    lr_all: float = Field(0.007, gt=0)
    lr_yj: float | None = Field(None, ge=0)
    reg_yj: float | None = Field(None, ge=0)

    def _arguments(self) -> dict[str, Any]:
        # The same scores, faster; and without the cache the library leaks a buffer for each user.
        return super()._arguments() | {"cache_ratings": True}


class NMF(SurpriseAlgorithm):
    """Surprise's non-negative matrix factorisation (Luo et al., IEEE TII 2014)."""

    wraps = "surprise:NMF"
    search_space: ClassVar = {
        "n_factors": Range(2, 64),
        "n_epochs": Range(20, 100),
        "reg_pu": Range(0.01, 0.5),
        "reg_qi": Range(0.01, 0.5),
    }

    n_factors: int = Field(15, ge=1, le=4096)
    n_epochs: int = Field(50, ge=1)
    biased: bool = False
    reg_pu: float = Field(0.06, ge=0)
    reg_qi: float = Field(0.06, ge=0)
    reg_bu: float = Field(0.02, ge=0)
    reg_bi: float = Field(0.02, ge=0)
    lr_bu: float = Field(0.005, ge=0)
    lr_bi: float = Field(0.005, ge=0)
    init_low: float = Field(0, ge=0)
    init_high: float = Field(1, gt=0)

    def _model_bytes(self, shape: Shape) -> int:
        return 3 * DOUBLE_BYTES * self.n_factors * (shape.users + shape.items)


class SlopeOne(SurpriseAlgorithm):
    """Surprise's mean differences between items, in dense tables (Lemire and Maclachlan, SDM 2005)."""

    wraps = "surprise:SlopeOne"

    def _model_bytes(self, shape: Shape) -> int:
        return 2 * DOUBLE_BYTES * shape.items**2 + 320 * shape.ratings


class CoClustering(SurpriseAlgorithm):
    """Surprise's means of user and item clusters (George and Merugu, ICDM 2005)."""

    wraps = "surprise:CoClustering"
    search_space: ClassVar = {"n_cltr_u": Range(1, 12), "n_cltr_i": Range(1, 12)}

    n_cltr_u: int = Field(3, ge=1, le=1000)
    n_cltr_i: int = Field(3, ge=1, le=1000)
    n_epochs: int = Field(20, ge=1)

    def _model_bytes(self, shape: Shape) -> int:
        return 320 * shape.ratings + 4 * DOUBLE_BYTES * self.n_cltr_u * self.n_cltr_i


class KNNBasic(SurpriseAlgorithm):
    """Surprise's weighted mean of the neighbours' ratings, with a dense similarity matrix."""

    wraps = "surprise:KNNBasic"
    search_space: ClassVar = {"k": Range(5, 200), "min_k": Range(1, 5)}

    k: int = Field(40, ge=1)
    min_k: int = Field(1, ge=1)
    sim_options: SimilarityOptions = SimilarityOptions()
    bsl_options: BaselineOptions = BaselineOptions()

    def _model_bytes(self, shape: Shape) -> int:
        tables = {"msd": 3, "cosine": 5, "pearson": 7, "pearson_baseline": 5}[self.sim_options.name]
        return tables * DOUBLE_BYTES * (shape.users if self.sim_options.user_based else shape.items) ** 2


class KNNWithMeans(KNNBasic):
    """Surprise's neighbours on ratings less each user's or item's mean (Resnick et al., CSCW 1994)."""

    wraps = "surprise:KNNWithMeans"


class KNNWithZScore(KNNBasic):
    """Surprise's neighbours on each user's or item's standardised ratings."""

    wraps = "surprise:KNNWithZScore"


class KNNBaseline(KNNBasic):
    """Surprise's neighbours on ratings less the baseline (Koren, TKDD 2010)."""

    wraps = "surprise:KNNBaseline"
