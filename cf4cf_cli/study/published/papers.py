"""The results that two papers published: where their files are, and how each is laid out."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cf4cf_cli.baselevel.metrics import task_of
from cf4cf_cli.datasets.download import RemoteFile, obtain
from cf4cf_cli.metalevel.tables import StudyTables
from cf4cf_cli.study.published import dataset_table, long_scores

_GITHUB = "https://raw.githubusercontent.com"


class Publication(NamedTuple):
    """Files that are pinned to a commit, with the SHA-256 of each."""

    read: Callable[[list[Path]], StudyTables]
    folder: str  # in the data folder, and in a mirror
    address: str
    checksums: dict[str, str]  # by path below `address`

    def load(self, data_dir: Path, mirror: Path | None, progress: bool) -> StudyTables:
        files = [
            RemoteFile(name=Path(path).name, urls=(f"{self.address}/{path}",), sha256=sha)
            for path, sha in self.checksums.items()
        ]
        return self.read([obtain(file, self.folder, data_dir, mirror, progress) for file in files])


_CUNHA_CREDIT = "Results by Cunha, Soares and de Carvalho, CF4CF (2018): github.com/tiagodscunha/lr_alg_sel"
_METRICS = ("ndcg", "auc", "rmse", "nmae")
_LANDMARKER_FILES = {"ranking": "landmarkers_ir.csv", "rating": "landmarkers_rp.csv"}
_ALGORITHMS = {
    "WeightedBPRMF": "WBPRMF",
    "SoftMarginRankingMF": "SMRMF",
    "MatrixFactorization": "MF",
    "BiasedMatrixFactorization": "BMF",
    "LatentFeatureLogLinearModel": "LFLLM",
    "SVDPlusPlus": "SVD++",
    "SigmoidItemAsymmetricFactorModel": "SIAFM",
    "SigmoidUserAsymmetricFactorModel": "SUAFM",
    "SigmoidCombinedAsymmetricFactorModel": "SCAFM",
    "UserItemBaseline": "UIB",
    "GlobalAverage": "GA",
}
_DISTRIBUTIONS = {
    "ratings": "R.ratings",
    "rowCounts": "U.count",
    "rowMeans": "U.mean",
    "rowSums": "U.sum",
    "colCounts": "I.count",
    "colMeans": "I.mean",
    "colSums": "I.sum",
}

_WEGMETH_CREDIT = "Results by Wegmeth, Vente and Beel, RecSys 2024 (MIT licence)"
_METAFEATURE_COLUMNS = 12
_SIZES = {"num_users": "nusers", "num_items": "nitems", "num_interactions": "nratings"}


def _read_cunha(paths: list[Path]) -> StudyTables:
    """Read the results of Cunha, Soares and de Carvalho on the 38 datasets of the CF4CF paper."""
    files = {path.name: _read(path) for path in paths}
    features = files["mf.csv"].rename(columns=_feature_name).astype(float)
    scores, landmarkers = [], []
    for metric in _METRICS:
        scores.append(_usable(_performance(files, metric), metric))
        landmarkers.append(_usable(_landmarkers(files, metric), metric))
    return StudyTables(
        datasets=dataset_table(_families(features.index), features, _CUNHA_CREDIT),
        baselevel=pd.concat(scores, ignore_index=True),
        landmarkers=pd.concat(landmarkers, ignore_index=True),
        metafeatures=features.reset_index(),
    )


def _read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, sep=";", index_col="dataset")
    return table.set_axis(table.index.str.removesuffix(".csv")).sort_index()


def _feature_name(theirs: str) -> str:
    distribution, _, summary = theirs.partition("_")
    return f"{_DISTRIBUTIONS[distribution]}.{summary}" if summary else theirs


def _performance(files: dict[str, pd.DataFrame], metric: str) -> pd.DataFrame:
    """One file lists each dataset's algorithms best first, and another their scores in the same order."""
    names, values = (
        files[f"performance_{metric}{kind}.csv"]["ranking"].str.split(",") for kind in ("", "_values")
    )
    rows = {dataset: dict(zip(names[dataset], values[dataset], strict=True)) for dataset in names.index}
    return pd.DataFrame.from_dict(rows, orient="index").astype(float)


def _landmarkers(files: dict[str, pd.DataFrame], metric: str) -> pd.DataFrame:
    suffix = f"-{metric.upper()}"
    table = files[_LANDMARKER_FILES[task_of(metric)]].filter(regex=f"{suffix}$")
    return table.rename(columns=lambda name: name.removesuffix(suffix))


def _usable(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Many of the rating task's errors are impossible on a scale of 1 to 5, so only their order is kept."""
    is_rank = task_of(metric) == "rating"
    scores = scores.rename(columns=_ALGORITHMS)
    return long_scores(scores.rank(axis="columns") if is_rank else scores, metric).assign(is_rank=is_rank)


def _read_wegmeth(paths: list[Path]) -> StudyTables:
    """Read NDCG@10 of 46 configurations on 72 datasets, by Wegmeth, Vente and Beel (RecSys 2024)."""
    table = pd.read_csv(paths[0]).rename(columns=_SIZES)
    # The file names no dataset. These names are in its row order, matched by size to the authors' README.
    table.index = Path(__file__).with_name("wegmeth_names.txt").read_text(encoding="utf-8").split()
    features, scores = table.iloc[:, :_METAFEATURE_COLUMNS], table.iloc[:, _METAFEATURE_COLUMNS:]
    return StudyTables(
        datasets=dataset_table(_families(table.index), features, _WEGMETH_CREDIT),
        baselevel=long_scores(scores, "ndcg@10"),
        metafeatures=features.astype(float).reset_index(names="dataset"),
    )


def _families(names: pd.Index) -> pd.Series:
    """Families by dataset: amazon-toys and Amazon2014-Baby are both of the family amazon."""
    return names.to_series().str.extract(r"^([A-Za-z]+)", expand=False).str.lower()


# No licence is stated for these, so they are downloaded and never shipped.
CUNHA = Publication(
    _read_cunha,
    "cunha-tables",
    f"{_GITHUB}/tiagodscunha/lr_alg_sel/032a6737d84073979731f2d3a0ff504ace000262",
    {
        "metafeatures_landmarkers/landmarkers_ir.csv": (
            "a0985d298539e365ef8b6522389de57dd1e6aca8a38eec21345cd862249b4abe"
        ),
        "metafeatures_landmarkers/landmarkers_rp.csv": (
            "5da28025161ee64f622ceb7d4d1ef3db68d9037fa50aeb6207478dd79b475f97"
        ),
        "metafeatures_statistical/mf.csv": (
            "b91131a0c2bc79a1d79444c6f830604bfbab89fe7ecf19b71ad7ea23410d86f1"
        ),
        "performance/performance_auc.csv": (
            "f57e0e58724f4846c8e24aa058b628828c6b3607bf892c5c3b17cbd3d22eef1e"
        ),
        "performance/performance_auc_values.csv": (
            "bedb39912f4f22f8a0bdf95b672c9267daadf3dbb1e5984b5f6426cc932cf9ca"
        ),
        "performance/performance_ndcg.csv": (
            "0a3b710b9ae41729661a4f1b9c72d1f695e104cffc877b26ef990132bf98cb84"
        ),
        "performance/performance_ndcg_values.csv": (
            "8151c94f6abf3f6cb1d18d035f3f225c69a7c43ed53be12e2fd6c33ddb3d42a7"
        ),
        "performance/performance_nmae.csv": (
            "3a4d2fb922383b00b7b7cb62b77d9d688c0a77dc9ca4e3b2b145db3d4f977b11"
        ),
        "performance/performance_nmae_values.csv": (
            "7578918a2b4294f2b0bdd1d02453264349f1b53c145e906e9f2c3489810d3cf5"
        ),
        "performance/performance_rmse.csv": (
            "c86f60bbc9aee48f140e1fb3d6cf6e0df09ed134bf6cc55680ca0643c1b2c82c"
        ),
        "performance/performance_rmse_values.csv": (
            "676258638e542f7260a341107f0ba4f45821b6313c775310fe267d0e4f1309b6"
        ),
    },
)

WEGMETH = Publication(
    _read_wegmeth,
    "wegmeth-tables",
    f"{_GITHUB}/ISG-Siegen/RecSys-Algorithm-Selection-Ranking-Implicit-LBR"
    "/b2142591bdf5a92093c187e2dec06c1f89aa0517",
    {
        "algorithm_selection/metaset_NDCG@10.csv": (
            "c89473002a22399b1c2d99f1e6ec163954e2560208da2a5c8328a2d4bf2b62b4"
        ),
    },
)

PUBLICATIONS = {"cunha": CUNHA, "wegmeth": WEGMETH}
