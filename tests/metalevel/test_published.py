from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter, ValidationError

from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.errors import InputError
from cf4cf_cli.metalevel.evaluation import evaluate_study
from cf4cf_cli.metalevel.metafeatures import compute_metafeatures
from cf4cf_cli.metalevel.settings import EvaluateSettings, MetaSettings
from cf4cf_cli.study import published as module
from cf4cf_cli.study.published import TablesSource, load_tables, local_files


def summary(tables, selectors):
    results = evaluate_study(tables, MetaSettings(selectors=selectors), EvaluateSettings(sweeps=False), 1)
    return results["summary"].set_index(["measure", "selector", "metric", "holdout"]).sort_index()


def test_the_baselines_match_an_independent_implementation_on_the_authors_tables(published):
    taus = summary(published("cunha", ["ndcg", "auc"]), ["knn-lr"])["mean"]["kendall_tau"]
    expected = {  # AUC and then NDCG, each with a dataset and then a family held out
        "average-rank": [0.691, 0.430, 0.637, 0.360],
        "landmarkers": [0.853, 0.847, 0.928, 0.923],
        "knn-lr": [0.76, 0.39, 0.71, 0.39],
    }
    for selector, figures in expected.items():
        assert taus[selector].tolist() == pytest.approx(figures, abs=0.02)


def test_the_authors_tables_are_read_in_our_names(published):
    tables = published("cunha")
    ours = compute_metafeatures(Recipe(users=5, items=5, ratings=9).generate())
    assert set(tables.metafeatures) == {"dataset", *ours}
    assert tables.datasets["family"].value_counts()["amazon"] == 22
    assert tables.datasets.set_index("dataset").loc["movielens100k", "users"] == 943
    ndcg, rmse = tables.knowledge("ndcg"), tables.knowledge("rmse")
    assert (len(ndcg), len(ndcg.algorithms), len(rmse.algorithms)) == (38, 5, 9)
    assert (ndcg.ranks_only, rmse.ranks_only) == (False, True)
    yelp = dict(zip(rmse.algorithms, -rmse.utilities[-1], strict=True))
    assert (yelp["BMF"], yelp["GA"], yelp["UIB"], yelp["LFLLM"]) == (1, 6.5, 6.5, 9)
    assert "regret@1" not in summary(published("cunha", ["rmse"]), ["average-rank"]).index


def test_wegmeths_tables(published, mirror):
    tables = published("wegmeth")
    names = pd.read_csv(mirror / "wegmeth-tables" / "dataset_names.csv")
    assert tables.datasets.drop(columns=["family", "credit"]).to_numpy().tolist() == names.to_numpy().tolist()
    found = summary(tables, ["average-rank"]).xs(("average-rank", "ndcg@10", "dataset"), level=[1, 2, 3])
    figures = [found["median"]["spearman"], found["mean"]["best_picked"], found["mean"]["regret@1"]]
    assert figures == pytest.approx([0.863, 0.417, 0.021], abs=0.001)
    with pytest.raises(InputError, match="no 'auc'; choose from ndcg@10"):
        published("wegmeth", ["auc"])


def test_a_file_missing_from_the_mirror_is_named(tmp_path):
    with pytest.raises(InputError, match="is not in the mirror"):
        load_tables("cunha", tmp_path, tmp_path, None, False)


def test_bundled_tasks_keep_their_own_metrics_and_times(make_tables, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "BUNDLED_FOLDER", tmp_path)
    with pytest.raises(InputError, match="no bundled tables"):
        load_tables("bundled", tmp_path, tmp_path, None, False)
    tasks = {"ranking": make_tables(), "rating": make_tables(datasets=5, algorithms=3, metric="rmse")}
    tasks["rating"].runs["fit_seconds"] = 9.0
    for task, tables in tasks.items():
        (tmp_path / task).mkdir()
        for name, table in vars(tables).items():
            table.to_parquet(tmp_path / task / f"{name}.parquet")
    joined = load_tables("bundled", tmp_path, tmp_path, None, False)
    assert (joined.metrics, len(joined.datasets)) == (["ndcg", "rmse"], 12)
    for metric, tables in zip(joined.metrics, tasks.values(), strict=True):
        np.testing.assert_array_equal(
            joined.knowledge(metric).fold_seconds, tables.knowledge(metric).fold_seconds
        )


@pytest.fixture
def own(tmp_path):
    def load(performance, wanted=None, **rest):
        given = {"performance": performance, **rest}
        for key in {"performance", "landmarkers", "metafeatures", "datasets"} & set(given):
            if "\n" in given[key]:
                (tmp_path / f"{key}.csv").write_text(given[key], encoding="utf-8")
                given[key] = f"{key}.csv"
        source = TypeAdapter(TablesSource).validate_python(given, context={"folder": tmp_path})
        assert local_files(source, Path(), None)[0] == tmp_path / given["performance"]
        return load_tables(source, tmp_path, tmp_path, wanted, False)

    return load


WIDE = "dataset,A,B\nx,0.5,0.25\ny,,0.75\n"


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        ",dataset,A,B,remarks\n,x,0.5,0.25,checked\n,y,,0.75,\n",
        ",A,B\nx,0.5,0.25\ny,NA,0.75\n",
        ",dataset,A,B\n0,x,0.5,0.25\n1,y,failed,0.75\n",
        "My results\n\nData set;A;B\n x ;0,5;0,25\n\ny;-;0,75\n",
        "Algorithm\tx\ty\nA\t0.5\t\nB\t0.25\t0.75\n",
        "dataset,algorithm,metric,value,note\nx,A,RMSE,0.5,hm\nX,B,RMSE,0.25,\ny,b,rmse,0.75,\ny,B,rmse,0.75,\n",
        "Model,Dataset,Fold,RMSE\nA,x,1,0.4\nA,x,2,0.6\nB,x,1,0.25\nB,y,2,0.75\n",
    ],
)
def test_every_layout_gives_the_same_scores(own, text):
    study = own(text, metric="RMSE").knowledge("rmse")
    assert (study.datasets.tolist(), study.algorithms) == (["x", "y"], ("A", "B"))
    np.testing.assert_array_equal(study.utilities, [[-0.5, -0.25], [np.nan, -0.75]])


def test_a_studys_own_artifacts_can_be_read_back(own, make_tables, tmp_path):
    tables = make_tables(gaps=0.1)
    for name, table in vars(tables).items():
        table.to_parquet(tmp_path / f"{name}.parquet")
    files = {name: f"{name}.parquet" for name in ("landmarkers", "metafeatures", "datasets")}
    found, expected = own("baselevel.parquet", **files).knowledge("ndcg"), tables.knowledge("ndcg")
    for name in ("fold_scores", "landmarkers", "metafeatures", "families"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


def test_families_can_come_from_a_file_of_their_own(own):
    tables = own(WIDE, metric="auc", datasets="dataset,family\nX,Shop\ny,shop\nunused,other\n")
    assert tables.datasets[["dataset", "family"]].to_numpy().tolist() == [["x", "shop"], ["y", "shop"]]


def test_times_families_and_a_metric_of_ones_own(own):
    text = "dataset,family,algorithm,loss,seconds\nx,shop,A,2,10\nx,shop,B,1,30\ny,,A,3,5\n"
    study = own(text, better={"Loss": "lower"}).knowledge("loss")
    assert (study.higher_is_better, study.families.tolist()) == (False, ["shop", "y"])
    assert study.fold_seconds[0].ravel().tolist() == [10, 30]


@pytest.mark.parametrize(
    ("text", "rest", "message"),
    [
        (WIDE, {"metric": None}, "performance.csv: does not say which metric"),
        (WIDE, {"metric": "f1"}, "whether more 'f1' is better"),
        (WIDE + "z,0.1±0.01,0.2\n", {}, "line 4: '0.1±0.01' under 'A' is not a number"),
        (WIDE + "x,0.1,0.2\n", {}, "line 4 gives x, A, auc a second time"),
        (WIDE + ",0.1,0.2\n", {}, "line 4 has no dataset"),
        (WIDE + "Mean,0.5,0.5\n", {}, "'Mean' seems to sum up"),
        ("x,0.5,0.25\ny,0.1,0.75\n", {}, "needs a header"),
        ("dataset,A,A\nx,1,2\n", {}, "two columns for 'A'"),
        ("dataset,A,B\nx,,\n", {}, "holds no score"),
        ("dataset,value\nx,1\n", {}, "none called 'algorithm'"),
        (WIDE, {"metafeatures": "dataset,size\nx,1\nyy,2\n"}, "metafeatures.csv: the dataset 'yy' is not in"),
        (WIDE, {"datasets": "dataset,size\nx,1\n"}, "no column 'family'"),
        ("absent.csv", {}, "does not exist"),
        ("dataset,A\n" + "".join(f"d{n},1\n" for n in range(1001)), {}, "the limit is 1,000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused_with_the_cause(own, text, rest, message):
    with pytest.raises(InputError, match=message):
        own(text, **{"metric": "auc"} | rest)


def test_an_unknown_source_gets_the_nearest_spelling():
    with pytest.raises(ValidationError, match="did you mean 'cunha'"):
        TypeAdapter(TablesSource).validate_python("cuhna")


@pytest.mark.parametrize("name", ["cunha", "wegmeth"])
def test_published_tables_credit_their_authors(published, name):
    assert published(name).datasets["credit"].str.contains(name.title()).all()


def test_a_tilde_that_names_no_user_is_part_of_the_path():
    source = TypeAdapter(TablesSource).validate_python({"performance": "~nobody2/x", "datasets": "~/x"})
    assert (source.performance, source.datasets) == (Path("~nobody2/x"), Path.home() / "x")
