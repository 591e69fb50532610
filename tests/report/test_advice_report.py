from dataclasses import fields

import pytest
import yaml

from cf4cf_cli.advisor.advice import Advice, Candidate
from cf4cf_cli.report.advice_report import write_advice


@pytest.fixture
def page_of(read_page, tmp_path):
    def write(advice):
        write_advice(advice, tmp_path / "advice.html")
        return read_page(tmp_path / "advice.html")

    return write


def test_the_example_has_the_advisors_fields(advice):
    assert set(advice) == {field.name for field in fields(Advice)} - {"per_user"}
    assert set(advice["ranking"][0]) == {field.name for field in fields(Candidate)}


def test_the_page_gives_the_pick_its_evidence_and_its_caveats(page_of, advice):
    page = page_of(advice)
    for words in (
        "Use EASE",
        "0.2500 on NDCG@10",
        "they are the rows of 2024-06-01 to 2024-06-14",
        "The trials used 2 earlier windows (2024-05-01 to 2024-05-14)",
        "NDCG@10, new users (25%)",
        "Rows over time",
        "NDCG@10 by window",
        *advice["protocol"],
        *advice["reading"],
        "0.2400 to 0.2600",
        "25% better than the strongest trivial method, MostPopular, at 0.2000.",
        "The difference is beyond noise.",
        "could not tell it from SLIM",
        "iALS failed: out of memory",
        "4 trials and 24 s",
        advice["notes"][0],
    ):
        assert words in page.text
    assert yaml.safe_load(next(text for text in page.texts if text.startswith("- name"))) == [
        advice["config"]
    ]


def test_a_loss_to_the_baseline_is_not_called_a_gain(page_of, advice):
    advice["baseline"]["gain"] = {"value": -0.02, "low": -0.05, "high": 0.01}
    text = page_of(advice).text
    assert "2.0% worse than" in text
    assert "The difference is within noise." in text


def test_a_prediction_claims_no_score(page_of, advice):
    predicted = [
        row | {"basis": "predicted", "score": None, "ties": False, "windows": []} for row in advice["ranking"]
    ]
    unmeasured = dict.fromkeys(("score", "baseline", "fit_seconds")) | {"stopped": "no trials", "trials": 0}
    text = page_of(advice | unmeasured | {"ranking": predicted, "windows": [], "trial_windows": []}).text
    assert "has no score" in text
    assert not any(words in text for words in ("It scores", "In trials", "None", "nan"))


def test_names_stay_text(page_of, advice):
    advice["algorithm"] = advice["config"]["name"] = advice["ranking"][0]["algorithm"] = "<script>"
    page = page_of(advice | {"notes": ["<img src=x>"], "similar": ["<b>"]})
    assert {"script", "img"}.isdisjoint(page.tags)
    assert "Use <script>" in page.texts
