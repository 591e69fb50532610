"""A user's own tables of results, long or wide. docs/selectors.md shows the layouts."""

from pathlib import Path

import pandas as pd

from cf4cf_cli.baselevel.metrics import METRICS, higher_is_better
from cf4cf_cli.datasets.reading import ReadOptions
from cf4cf_cli.errors import InputError, suggest
from cf4cf_cli.metalevel.tables import StudyTables
from cf4cf_cli.study.published import SCORE_COLUMNS, OwnTables, dataset_table
from cf4cf_cli.study.published.sheet import Sheet, open_sheet, refuse_summary, spelling_key

# Holding out each dataset in turn takes at least the square of their number.
MOST = {"dataset": 1000, "algorithm": 1000, "fold": 100}

_RUN = ["dataset", "algorithm", "fold"]
_TIMES = ["fit_seconds", "eval_seconds"]


def read(source: OwnTables, wanted: list[str] | None) -> StudyTables:
    options = ReadOptions(header=True, **source.model_dump(include=set(ReadOptions.model_fields)))
    with open_sheet(source.performance, options) as sheet:
        scores = _scores(sheet, source, wanted)
        families = _families(sheet)
    runs = [_runs(scores, "baselevel")]
    landmarkers = None
    features = pd.DataFrame()
    if source.landmarkers:
        with open_sheet(source.landmarkers, options) as sheet:
            samples = _matched(_scores(sheet, source, wanted), scores, source.performance)
        runs.append(_runs(samples, "subsample"))
        landmarkers = samples[SCORE_COLUMNS]
    if source.metafeatures:
        with open_sheet(source.metafeatures, options) as sheet:
            features = _by_dataset(sheet, sheet.numbers(sheet.others))
            features = _matched(features, scores, source.performance).set_index("dataset")
            if features.columns.empty:
                raise InputError("has no column of metafeatures")
            families = pd.concat([_matched(_families(sheet), scores, source.performance), families])
    if source.datasets:
        with open_sheet(source.datasets, options) as sheet:
            if "family" not in sheet.cells:
                raise InputError("has no column 'family'")
            families = pd.concat([_matched(_families(sheet), scores, source.performance), families])
    alone = scores[["dataset"]].assign(
        family=scores["dataset"]
    )  # the first family given for a dataset counts
    family_of = pd.concat([families, alone]).groupby("dataset")["family"].first()
    times = pd.concat(runs, ignore_index=True)
    return StudyTables(
        datasets=dataset_table(family_of, features),
        baselevel=scores[[*SCORE_COLUMNS, "higher_is_better"]],
        landmarkers=landmarkers,
        metafeatures=features.reset_index() if source.metafeatures else None,
        runs=times if len(times) else None,
    )


def _scores(sheet: Sheet, source: OwnTables, wanted: list[str] | None) -> pd.DataFrame:
    """The sheet in the layout of `baselevel`, with each metric's direction and each run's times."""
    cells = sheet.cells
    rows = pd.DataFrame({key: sheet.names(key) for key in (*_RUN, "metric") if key in cells})
    rows["fold"] = pd.factorize(rows["fold"], sort=True)[0] if "fold" in rows else 0
    missing = [key for key in ("dataset", "algorithm") if key not in rows]
    if "value" in cells and missing:
        raise InputError(f"has a column of values, but none called '{missing[0]}'")
    if not missing:
        rows = rows.join(sheet.numbers([name for name in _TIMES if name in cells]))
    if "value" in cells:
        rows = rows.join(sheet.numbers(["value"]))
    elif len(missing) == 1:
        rows = rows.join(_melted(sheet, sheet.others, missing[0]))
    elif not missing and "metric" not in rows:
        rows = rows.join(_melted(sheet, sheet.others, "metric"))
    else:
        raise InputError(
            "needs the columns dataset, algorithm and value, or dataset and one for each algorithm"
        )
    if "metric" not in rows:
        rows["metric"] = _only_metric(source, wanted)
    rows["metric"] = rows["metric"].astype(str).str.lower().str.replace(r"\s*@\s*", "@", regex=True)
    rows = rows.dropna(subset="value")
    if wanted and rows["metric"].isin(wanted).any():
        rows = rows[rows["metric"].isin(wanted)]
    if rows.empty:
        raise InputError("holds no score")
    for key, most in MOST.items():
        if rows[key].nunique() > most:
            raise InputError(f"has {rows[key].nunique():,} {key}s, and the limit is {most:,}")
    directions = {metric: _direction(metric, source) for metric in rows["metric"].unique()}
    rows["higher_is_better"] = rows["metric"].map(directions)
    rows = sheet.without_repeats(rows, [*_RUN, "metric"], "delete one, or tell them apart in a column 'fold'")
    return rows.reset_index(drop=True)


def _melted(sheet: Sheet, columns: list[str], meaning: str) -> pd.DataFrame:
    for name in columns:
        refuse_summary(name)
    return sheet.numbers(columns).melt(var_name=meaning, value_name="value", ignore_index=False)


def _only_metric(source: OwnTables, wanted: list[str] | None) -> str:
    named = [source.metric] if source.metric else wanted or []
    if len(named) != 1:
        raise InputError("does not say which metric it holds; set tables.metric, such as to ndcg@10 or rmse")
    return named[0]


def _direction(metric: str, source: OwnTables) -> bool:
    """Whether higher is better. A wrong guess would turn every ranking round, so none is made."""
    stated = {name.lower(): better for name, better in source.better.items()}
    base = metric.partition("@")[0]
    if metric in stated:
        return stated[metric] == "higher"
    if base in METRICS:
        return higher_is_better(f"{base}@1" if METRICS[base].cutoff == "required" else base)
    raise InputError(
        f"cannot tell whether more '{metric}' is better; say so with tables.better, as in "
        f"{{{metric}: higher}}, or name the metrics to use in baselevel.metrics"
    )


def _runs(scores: pd.DataFrame, stage: str) -> pd.DataFrame:
    runs = scores.reindex(columns=[*_RUN, *_TIMES]).dropna(subset=_TIMES, how="all").drop_duplicates(_RUN)
    return runs.assign(stage=stage, status="ok", reason="")[["stage", *_RUN, "status", "reason", *_TIMES]]


def _families(sheet: Sheet) -> pd.DataFrame:
    if not {"dataset", "family"} <= set(sheet.cells):
        return pd.DataFrame(columns=["dataset", "family"], dtype=str)
    families = spelling_key(sheet.cells["family"])
    return _by_dataset(sheet, families[families != ""].to_frame())


def _by_dataset(sheet: Sheet, columns: pd.DataFrame) -> pd.DataFrame:
    if "dataset" not in sheet.cells:
        raise InputError("has no column 'dataset'")
    rows = sheet.names("dataset").to_frame().join(columns, how="inner")
    return sheet.without_repeats(rows, ["dataset"], "delete one")


def _matched(table: pd.DataFrame, scores: pd.DataFrame, performance: Path) -> pd.DataFrame:
    """`table` in the spellings of `scores`, without the rows that those have no use for.

    A name too many beside a name too few is most likely a slip, and would else pass for a gap.
    """
    for key in ("dataset", "algorithm", "metric"):
        if key not in table:
            continue
        spellings = dict(zip(spelling_key(scores[key]), scores[key], strict=True))
        respelt = spelling_key(table[key]).map(spellings)
        strangers, absent = table.loc[respelt.isna(), key], sorted(set(spellings.values()) - set(respelt))
        if len(strangers) and absent:
            raise InputError(
                f"the {key} '{strangers.iloc[0]}' is not in {performance.name}; mend or delete it: "
                f"{suggest(strangers.iloc[0], absent[:20])}"
            )
        table = table.assign(**{key: respelt}).dropna(subset=key)
    return table.reset_index(drop=True)
