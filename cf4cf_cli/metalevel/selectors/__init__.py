"""Selectors: each learns from known datasets how to rank the algorithms for a new one."""

from cf4cf_cli.metalevel.selectors.base import AverageRank, Landmarkers, Selector, SingleBest
from cf4cf_cli.metalevel.selectors.cf4cf import CF4CF
from cf4cf_cli.metalevel.selectors.hybrid import Hybrid
from cf4cf_cli.metalevel.selectors.label_ranking import Forest, KnnLabelRanker
from cf4cf_cli.metalevel.selectors.race import Racer

SELECTORS: dict[str, type[Selector]] = {
    "average-rank": AverageRank,
    "single-best": SingleBest,
    "landmarkers": Landmarkers,
    "knn-lr": KnnLabelRanker,
    "cf4cf": CF4CF,
    "forest": Forest,
    "hybrid": Hybrid,
    "race": Racer,
}
