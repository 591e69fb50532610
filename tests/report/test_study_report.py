import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from cf4cf_cli.report import gallery
from cf4cf_cli.report.sections import protocol
from cf4cf_cli.report.study_view import StudyView


def files_of(page):
    folder = page.path.parent
    return {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def assert_no_gap_shows(page):
    assert not re.search(r"\b(nan|NaN|inf|<NA>)\b", page.text)


def test_it_holds_every_figure_of_both_papers_in_both_formats(small):
    files = files_of(small)
    for stem in (
        "2018-figure-1-procedure",
        "2018-figure-2-n-ratings-dataset",
        "2018-figure-3-n-sl-dataset",
        "2018-figure-4-impact-family",
        "2016-figure-2-accuracy-rmse",
        "2016-figure-3-accuracy-ndcg",
        "heat-map-rmse",
        "critical-difference-algorithms-ndcg",
        "critical-difference-selectors-family-rmse",
        "importance-relief",
        "selectors-regret-against-cost-dataset",
        "algorithms-regret-against-time",
    ):
        assert svg_texts(files[f"figures/{stem}.svg"])
        pdf = files[f"figures/{stem}.pdf"].read_bytes()
        assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf
    for stem in ("mean-ranks", "best-algorithms", "selectors-ndcg", "rules", "datasets", "families"):
        assert {f"figures/{stem}.csv", f"figures/{stem}.tex"} <= set(files)
    assert small.tags.count("figcaption") == small.tags.count("figure") == (len(files) - 1) / 2


def test_the_page_refers_only_to_its_own_parts(small):
    ids = [value for name, value in small.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    links = {value for name, value in small.attributes if name in ("href", "xlink:href", "src")}
    links |= set(re.findall(r"url\((.*?)\)", small.path.read_text(encoding="utf-8")))
    assert links - {"data:,"} <= {f"#{name}" for name in ids}


def test_the_best_algorithm_is_the_one_with_the_best_mean(small, small_study):
    means = small_study["baselevel"].pivot_table("value", ["metric", "dataset"], "algorithm")
    best = pd.read_csv(files_of(small)["figures/best-algorithms.csv"], index_col=["metric", "dataset"])
    assert best.loc["ndcg", "best"].to_dict() == means.loc["ndcg"].idxmax(axis=1).to_dict()
    assert best.loc["rmse", "best"].to_dict() == means.loc["rmse"].idxmin(axis=1).to_dict()
    scores = pd.read_csv(files_of(small)["figures/scores-rmse.csv"], index_col="dataset")
    np.testing.assert_allclose(scores.loc[means.loc["rmse"].index, means.columns], means.loc["rmse"])


def test_the_same_tables_give_the_same_bytes_whatever_the_users_style(report_on, make_study):
    tables = make_study(datasets=3, algorithms=2)
    first = files_of(report_on(tables))
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        second = files_of(report_on(tables))
        assert matplotlib.rcParams["font.size"] == 30
    assert first.keys() == second.keys()
    assert [name for name in first if first[name].read_bytes() != second[name].read_bytes()] == []


def test_a_large_study_makes_a_small_page_that_lists_its_failed_runs(large):
    assert large.path.stat().st_size < 1_000_000
    assert "out of memory" in large.texts
    assert_no_gap_shows(large)


def test_names_stay_text_in_the_page_and_the_figures(awkward, awkward_names):
    assert "script" not in awkward.tags
    assert {"</title><script>", "</td><script>alert(1)</script>", *awkward_names} <= set(awkward.texts)
    drawn = svg_texts(files_of(awkward)["figures/heat-map-x.svg"])
    assert [drawn.count(name.replace("\x07", " ")) >= 2 for name in awkward_names] == [True] * 6


def test_no_file_lands_outside_the_folder_or_on_another(awkward):
    files = files_of(awkward)
    assert {path for path in awkward.path.parents[2].rglob("*") if path.is_file()} == set(files.values())
    assert all(re.fullmatch(r"report\.html|figures/[a-z0-9-]+\.\w+", name) for name in files)
    assert "$x$" in svg_texts(files["figures/heat-map-x-2.svg"])


@pytest.mark.parametrize(("datasets", "algorithms"), [(1, 1), (1, 3), (5, 1), (2, 46)])
def test_it_works_at_the_edges(report_on, make_study, datasets, algorithms):
    page = report_on(make_study(datasets, algorithms))
    assert "figures/heat-map-ndcg.svg" in files_of(page)
    assert "Which algorithm is best?" in page.texts
    assert "really differ" not in page.text
    assert_no_gap_shows(page)


def test_any_table_may_be_absent(report_on, small_study, monkeypatch):
    # Saving takes most of the time, and does not depend on what is absent.
    monkeypatch.setattr(gallery.Gallery, "save", lambda self, exhibit: gallery.Saved("stem", "<svg></svg>"))
    for absent in small_study:
        page = report_on({name: table for name, table in small_study.items() if name != absent})
        assert "Findings" in page.texts
        assert_no_gap_shows(page)


def test_without_any_table_it_says_so(report_on):
    assert "There is no evaluation in these tables, so nothing is judged." in report_on({}).texts


def test_tables_of_ranks_without_runs_or_sizes(report_on, make_study):
    tables = make_study(datasets=3, algorithms=3)
    ranks = tables["baselevel"].groupby(["dataset", "fold"])["value"].rank(ascending=False)
    scores = tables["baselevel"].assign(value=ranks, is_rank=True, higher_is_better=False)
    bare = {
        "datasets": tables["datasets"][["dataset", "family"]],
        "baselevel": scores.drop(columns="standard_error").query("fold == 0"),
    }
    page = report_on(bare)
    assert "top 1" in svg_texts(files_of(page)["figures/heat-map-ndcg.svg"])
    assert "no record of the runs" in page.text
    assert "no standard errors" in page.text
    assert_no_gap_shows(page)


def test_the_page_states_the_protocol_and_the_windows(dated):
    assert dated.text.count("Two windows of 7 days. Seen items are not listed.") == 2
    assert "The test windows lie between 2024-06-03 and 2024-06-17." in dated.text
    assert "Users are in <customer>, and items in sku.\nDropped 12 rows with no item." in dated.texts
    assert "2024-06-10 2024-06-17 500 60% 40%" in " ".join(dated.text.split())
    assert_no_gap_shows(dated)


def test_new_and_returning_users_are_scored_apart_and_add_up(dated, dated_study):
    table = pd.read_csv(files_of(dated)["figures/new-users-ndcg.csv"], index_col=["dataset", "algorithm"])
    means = dated_study["baselevel"].groupby(["dataset", "algorithm"])["value"].mean()
    share, new, returning = (
        table[name] for name in ("new_share", "new_users_value", "returning_users_value")
    )
    np.testing.assert_allclose(share, 0.3)
    np.testing.assert_allclose(new, (0.2 * 0.1 + 0.4 * 0.2) / 0.6)
    np.testing.assert_allclose(share * new + (1 - share) * returning, means[table.index])
    by_window = pd.read_csv(files_of(dated)["figures/windows-ndcg.csv"], index_col=["dataset", "fold"])
    expected = dated_study["baselevel"].pivot_table("value", ["dataset", "fold"], "algorithm")
    np.testing.assert_allclose(by_window[expected.columns], expected)


def test_windows_of_hours_show_their_times_and_protocols_may_differ(dated_study):
    runs = dated_study["runs"].replace("2024-06-17T00:00:00", "2024-06-10T08:30:00+02:00")
    runs.loc[runs["dataset"] == "data-01", ["test_start", "test_end"]] = ""
    datasets = dated_study["datasets"].assign(protocol=["In time.", "At random.", "In time."])
    protocols, windows, _ = protocol.section(
        StudyView(dated_study | {"runs": runs, "datasets": datasets})
    ).parts
    assert protocols.columns[0].cells == ["data-00 and data-02", "data-01"]
    assert windows.columns[0].cells == ["data-00", "", "data-02", ""]
    assert windows.columns[2].cells[:2] == ["2024-06-10 00:00", "2024-06-10 06:30"]


def test_tables_without_a_protocol_say_so(small):
    assert "These tables do not record the split, or how the data was read." in small.text
    assert "new users" not in small.text and "test windows" not in small.text
