"""Algorithms by name. A module is imported only when one of its algorithms is used."""

from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from cf4cf_cli.algorithms.base import Algorithm
from cf4cf_cli.errors import InputError, suggest

BUILT_IN = {
    "MostPopular": "ranking.popularity:MostPopular",
    "Trending": "ranking.popularity:Trending",
    "BuyAgain": "ranking.popularity:BuyAgain",
    "BPRMF": "ranking.pairwise:BPRMF",
    "WBPRMF": "ranking.pairwise:WBPRMF",
    "SMRMF": "ranking.pairwise:SMRMF",
    "MBPRMF": "ranking.pairwise:MBPRMF",
    "WRMF": "ranking.als:WRMF",
    "iALS": "ranking.als:IALS",
    "PureSVD": "ranking.svd:PureSVD",
    "EASE": "ranking.ease:EASE",
    "SLIM": "ranking.slim:SLIM",
    "ItemKNN": "ranking.neighbours:ItemKNN",
    "UserKNN": "ranking.neighbours:UserKNN",
    "RP3beta": "ranking.neighbours:RP3beta",
    "Sequential": "ranking.sequential:Sequential",
    "TIFUKNN": "ranking.sequential:TIFUKNN",
    "Blend": "ranking.blend:Blend",
    "GA": "rating.averages:GlobalAverage",
    "IA": "rating.averages:ItemAverage",
    "UA": "rating.averages:UserAverage",
    "UIB": "rating.averages:UserItemBaseline",
    "MF": "rating.factorization:MF",
    "BMF": "rating.factorization:BMF",
    "LFLLM": "rating.loglinear:LFLLM",
    "SVD++": "rating.asymmetric:SVDPlusPlus",
    "SIAFM": "rating.asymmetric:SIAFM",
    "SUAFM": "rating.asymmetric:SUAFM",
    "SCAFM": "rating.asymmetric:SCAFM",
    "BayesianMF": "rating.bayesian:BayesianMF",
    "BaselineKNN": "rating.neighbours:BaselineKNN",
    "implicit.ALS": "adapters.implicit_algorithms:ALS",
    "implicit.BPR": "adapters.implicit_algorithms:BPR",
    "implicit.LMF": "adapters.implicit_algorithms:LMF",
    "implicit.Cosine": "adapters.implicit_algorithms:Cosine",
    "implicit.TFIDF": "adapters.implicit_algorithms:TFIDF",
    "implicit.BM25": "adapters.implicit_algorithms:BM25",
    "surprise.BaselineOnly": "adapters.surprise_algorithms:BaselineOnly",
    "surprise.SVD": "adapters.surprise_algorithms:SVD",
    "surprise.SVDpp": "adapters.surprise_algorithms:SVDpp",
    "surprise.NMF": "adapters.surprise_algorithms:NMF",
    "surprise.SlopeOne": "adapters.surprise_algorithms:SlopeOne",
    "surprise.CoClustering": "adapters.surprise_algorithms:CoClustering",
    "surprise.KNNBasic": "adapters.surprise_algorithms:KNNBasic",
    "surprise.KNNWithMeans": "adapters.surprise_algorithms:KNNWithMeans",
    "surprise.KNNWithZScore": "adapters.surprise_algorithms:KNNWithZScore",
    "surprise.KNNBaseline": "adapters.surprise_algorithms:KNNBaseline",
}
ENTRY_POINT_GROUP = "cf4cf.algorithms"


def built_in(name: str) -> type[Algorithm]:
    module, _, attribute = BUILT_IN[name].partition(":")
    return getattr(import_module(f"{__package__}.{module}"), attribute)


def create(use: str, params: dict[str, Any], folder: Path | None = None) -> Algorithm:
    """The algorithm that a config names. `folder` is searched first for a user's own module.

    A bad name or parameter raises a `ValueError`: an `InputError`, or pydantic's `ValidationError`.
    """
    if use in BUILT_IN:
        return built_in(use).model_validate(params, context={"folder": folder})
    from cf4cf_cli.algorithms.adapters.own import OwnAlgorithm

    if ":" in use:
        return OwnAlgorithm.checked(use, params, folder)
    if reference := _plugins().get(use):
        return OwnAlgorithm.checked(reference, params, None)
    hint = suggest(use, names())
    if not hint.endswith("?"):
        hint = "see 'cf4cf list algorithms', or name your own class as 'my_module:MyModel'"
    raise InputError(f"unknown algorithm '{use}'; {hint}")


def names() -> list[str]:
    """The built-in algorithms, then those that installed packages add."""
    return list(BUILT_IN | _plugins())


def describe(name: str) -> tuple[str, str]:
    """The task and a line of description. A broken plugin has no task, and the line says why."""
    if name in BUILT_IN:
        algorithm = built_in(name)
        return algorithm.task, _first_line(algorithm)
    from cf4cf_cli.algorithms.adapters.loading import load_class

    try:
        return create(name, {}).task, _first_line(load_class(_plugins()[name], None).value)
    except ValueError as error:
        return "", str(error).splitlines()[0]


def _plugins() -> dict[str, str]:
    points = metadata.entry_points(group=ENTRY_POINT_GROUP)
    return {point.name: f"{point.module}:{point.attr or ''}" for point in points}


def _first_line(documented: type) -> str:
    return (documented.__doc__ or "").strip().partition("\n")[0]
