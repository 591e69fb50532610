import pytest

from cf4cf_cli.cli.summary import summarise, summary_json


def test_few_datasets_show_their_scores(small_study):
    _, header, *rows = summarise(small_study).splitlines()
    means = small_study["baselevel"].query("metric == 'ndcg'").pivot_table("value", "algorithm", "dataset")
    assert header.split()[3:] == list(means.columns)
    shown = {name: list(map(float, cells[2:])) for name, *cells in map(str.split, rows[:4])}
    assert shown == {name: pytest.approx(row.tolist(), abs=5e-5) for name, row in means.iterrows()}
    assert sum(row.startswith("Selectors by") for row in rows) == 1
    assert "model-00 leads on RMSE." in rows
    assert {row["metric"] for row in summary_json(small_study)["selectors"]} == {"ndcg", "rmse"}


@pytest.mark.parametrize(
    ("datasets", "algorithms", "has_scores"), [(1, 3, True), (12, 5, True), (13, 12, False)]
)
def test_it_fits_one_screen(make_study, datasets, algorithms, has_scores):
    text = summarise(make_study(datasets, algorithms))
    assert len(text.splitlines()) <= 22
    assert max(map(len, text.splitlines())) <= 100
    assert (f"data-{datasets - 1:02}" in text) == has_scores
    assert "generated dataset" in text


def test_the_tables_of_the_evaluation_are_enough(small_study):
    text = summarise({name: it for name, it in small_study.items() if name not in ("datasets", "baselevel")})
    assert text.startswith("NDCG on 5 datasets, 4 algorithms:")
    assert "mean score" in text
