"""`compare`, against a plain pandas version."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cf4cf_cli
from tests.helpers import with_this_package

CUT = "2020-11-01T03:00+03:00"


def by_pandas(log, lists, end="2021-01-01", include_seen=False, k=10):
    """Each test user's NDCG and recall."""
    times = log["time"].dt.tz_localize("UTC")
    before, after = log[times < CUT], log[(times >= CUT) & (times < pd.Timestamp(end, tz="UTC"))]
    rows = {}
    for user, items in after.groupby("user")["item"]:
        wanted = set(items) - (set() if include_seen else set(before["item"][before["user"] == user]))
        listed = lists[lists["user"] == user].sort_values("rank")["item"].tolist()[:k]
        places = np.array([listed.index(item) for item in wanted if item in listed])
        if wanted:
            ideal = np.sum(1 / np.log2(np.arange(min(k, len(wanted))) + 2))
            rows[user] = np.sum(1 / np.log2(places + 2)) / ideal, len(places) / len(wanted)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["ndcg", "recall"])


@pytest.fixture(scope="module")
def history(log):
    """With rows just before the cut, at it, and at the end of a window."""
    moments = pd.to_datetime(["2020-10-31 23:59:59", "2020-11-01 00:00:00", "2020-11-08 00:00:00"])
    edges = pd.DataFrame({"user": ["early", "punctual", "late"], "item": "i1", "time": moments})
    return pd.concat([log.assign(time=log["time"].dt.floor("s")), edges], ignore_index=True)


@pytest.fixture(scope="module")
def production(history):
    """Random lists, with seen, repeated and unknown items, an unknown user, and some users left out."""
    rng = np.random.default_rng(0)
    users = [*history["user"].drop_duplicates().sample(frac=0.8, random_state=0), "punctual", "stranger"]
    items = [*history["item"].unique()[:60], "discontinued"]
    rows = [(user, item, rank) for user in set(users) for rank, item in enumerate(rng.choice(items, 12), 1)]
    return pd.DataFrame(sorted(rows), columns=["user", "item", "rank"]).sample(frac=1, random_state=0)


@pytest.fixture
def files(history, production, tmp_path):
    zoned = history.assign(time=history["time"].dt.tz_localize("UTC").dt.tz_convert("America/New_York"))
    zoned.to_csv(tmp_path / "orders.csv", index=False)
    production.to_csv(tmp_path / "production.csv", index=False)
    return tmp_path / "orders.csv", tmp_path / "production.csv"


@pytest.mark.parametrize(
    ("words", "options"),
    [([], {}), (["--include-seen"], {"include_seen": True}), (["--horizon", "7d"], {"end": "2020-11-08"})],
)
def test_the_figures_match_pandas(cf4cf, files, history, production, words, options):
    metrics = "--metric", "ndcg@10", "--metric", "recall@10"
    answer = json.loads(cf4cf("compare", *files, "--cut", CUT, "--json", *metrics, *words).stdout)
    expected, [entry] = by_pandas(history, production, **options), answer["results"]
    assert ("punctual" in expected.index, "early" in expected.index) == (True, False)
    assert (entry["name"], answer["test_users"]) == ("production", len(expected))
    assert entry["score"]["value"] == pytest.approx(expected["ndcg"].mean())
    assert entry["metrics"]["recall@10"]["value"] == pytest.approx(expected["recall"].mean())
    assert entry["lists"]["users_without_list"] == len(set(expected.index) - set(production["user"]))


def test_an_algorithm_beats_random_lists_by_a_paired_t_interval(history, production):
    comparison = cf4cf_cli.compare(history, {"ours": production}, use="Trending", cut=CUT)
    scores = comparison.per_user().pivot(index="user", columns="recommender", values="ndcg@10")
    expected = stats.ttest_rel(scores["ours"], scores["Trending"]).confidence_interval()
    best, worst = comparison.results
    assert (best.name, worst.name) == ("Trending", "ours")
    assert (worst.difference.low, worst.difference.high) == pytest.approx(expected, rel=1e-4)
    assert comparison.verdict.startswith("Trending is best on ndcg@10: it beats ours by")


def test_the_answer_shows_unknown_ids_and_says_what_it_cannot_know(cf4cf, files):
    text = " ".join(cf4cf("compare", *files, "--cut", CUT, "--use", "MostPopular").stdout.split())
    assert "1 user id not in the data, such as 'stranger'" in text
    assert "1 item id not in the data, such as 'discontinued'" in text
    assert "cannot be known" in text


@pytest.mark.parametrize(("suffix", "other"), [(".0", "0.5"), ("", "0")])
def test_the_datas_ids_tell_whether_those_of_lists_are_floats(history, suffix, other):
    log = history.assign(item=(history["item"].str[1:] + suffix).replace(f"0{suffix}", other))
    items = ["1.0"] if suffix else ["1.0", "gift", "card"]
    lists = pd.DataFrame([(user, item, 1) for user in log["user"].unique() for item in items])
    [entry] = cf4cf_cli.compare(log, lists.set_axis(["user", "item", "rank"], axis=1), cut=CUT).results
    assert entry.lists.unknown_item_examples == items[1:] and entry.score.value > 0


def test_scores_order_a_list_as_ranks_do_and_equal_lists_tie(history, production):
    scored = production.assign(score=100.0 - production["rank"]).drop(columns="rank")
    comparison = cf4cf_cli.compare(history, {"a": production, "b": scored}, cut=CUT)
    assert comparison.results[0].score == comparison.results[1].score
    assert comparison.verdict == "a and b share the best score on ndcg@10."


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("user,item\nu1,i1\n", [], "lists.csv: lists need the columns user and item, and rank or score"),
        ("user,item,rank\nu1,i1,1\nu1,i2,top\n", [], "'rank' in row 2 of the lists is 'top'"),
        ("user,item,rank\n1,i1,1\n", [], "none of its user ids is in the data"),
        ("user,item,rank\nu1,i1,1\n", ["--metric", "auc"], "auc needs a score for every item"),
        ("user,item,rank\nu1,i1,1\n", ["--time-column", "none"], "--test FILE"),
        ("user,item,rank\nu1,i1,1\n", ["--use", "UIB"], "not for the ranking task"),
        ("user,item,rank\nu1,i1,1\n", ["--use", "SLIMM"], "did you mean 'SLIM'"),
        ("user,item,rank\nu1,i1,1\n", ["--per-user", "lists.csv"], "would be overwritten"),
        ("user,item,rank\nu1,i1,1\n", ["--per-user", "scores.xlsx"], "end it in .csv, .tsv or .parquet"),
        ("user,item,rank\nu1,i1,nan\n", [], "'rank' in row 1 of the lists is 'nan'"),
        ("\x89cf4cf model", [], "give it as --use lists.csv"),
    ],
)
def test_bad_lists_exit_2_with_the_remedy(cf4cf, files, monkeypatch, content, words, message):
    monkeypatch.chdir(files[0].parent)
    files[0].with_name("lists.csv").write_text(content, "latin-1")
    cut = [] if "--time-column" in words else ["--cut", CUT]
    assert message in cf4cf("compare", "orders.csv", "lists.csv", *cut, *words, status=2).stderr


def test_comparing_files_does_not_load_pandas(files):
    script = (
        "import sys; from cf4cf_cli.cli.main import main; main(standalone_mode=False); "
        "sys.exit('pandas' in sys.modules)"
    )
    words = [sys.executable, "-c", script, "compare", *files, "--cut", "2020-11-01", "--use", "Trending"]
    done = subprocess.run(words, capture_output=True, text=True, env=with_this_package())
    assert done.returncode == 0, done.stderr


def test_the_moment_of_lists_is_never_guessed(cf4cf, files):
    assert "say when they were made with --cut DATE" in cf4cf("compare", *files, status=2).stderr


def test_a_model_is_compared_with_its_own_settings_unless_others_are_given(cf4cf, history, tmp_path):
    file, model = tmp_path / "events.csv", tmp_path / "shop.cf4cf"
    history.assign(step=np.where(history.index % 3, "view", "buy")).to_csv(file, index=False)
    settings = "--horizon", "3d", "--include-seen", "--target", "step=buy"
    cf4cf("fit", file, "--use", "Trending", "--save", model, *settings)

    def results(*words):
        return json.loads(cf4cf("compare", file, "--json", *words).stdout)["results"]

    assert results("--use", model) == results("--use", "Trending", *settings) != results("--use", "Trending")
    others = "--horizon", "20d", "--exclude-seen", *settings[3:]
    assert results("--use", model, *others) == results("--use", "Trending", *others)


def test_a_cut_tests_all_later_rows_while_a_model_keeps_its_horizon(history):
    model = cf4cf_cli.fit(history[history["time"] < "2020-11-01"], "Trending", horizon="1d")
    lists = model.recommend(history["user"].unique())
    first, second = cf4cf_cli.compare(history, lists, use=model, cut=CUT).results
    assert (first.score, first.windows) == (second.score, second.windows)
    assert first.score.value == pytest.approx(by_pandas(history, lists)["ndcg"].mean())


def test_a_failed_algorithm_is_named_and_the_others_are_still_scored(cf4cf, files):
    diverging = json.dumps({"use": "SMRMF", "params": {"learning_rate": 1e6}})
    result = cf4cf("compare", files[0], "--use", diverging, "--use", "Trending", status=3)
    assert "Trending scores" in result.stdout
    assert "diverged" in result.stdout


def test_one_test_user_is_never_beyond_noise_and_novelty_is_of_those_with_a_list(history):
    log = history[(history["time"] < "2020-11-01") | (history["user"] == "punctual")]
    hit, miss = (
        pd.DataFrame({"user": ["punctual"], "item": [item], "rank": pd.Categorical([1])})
        for item in ("i1", "i2")
    )
    assert "within noise" in cf4cf_cli.compare(log, {"hit": hit, "miss": miss}, cut=CUT).verdict
    alone, among_many = (
        cf4cf_cli.compare(it, hit, cut=CUT).results[0].metrics["novelty@10"] for it in (log, history)
    )
    assert alone.value == among_many.value > 0
    with pytest.raises(ValueError, match="several in a dict by name"):
        cf4cf_cli.compare(log, [hit, miss], cut=CUT)
    with pytest.raises(ValueError, match="no lists"):
        cf4cf_cli.compare(log, hit[:0], cut=CUT)
