import html
import json
import re
from pathlib import Path

import pytest

from cf4cf_cli.report.advice_report import write_advice


@pytest.fixture
def measure(chromium, tmp_path):
    """Measures a copy of a page, alone in its folder, whose policy lets the measuring script run."""

    def run(path, width=1200):
        script = Path(__file__).with_name("measure.js").read_text(encoding="utf-8")
        page = re.sub(r'<meta http-equiv="Content-Security-Policy".*>', "", path.read_text(encoding="utf-8"))
        copy = tmp_path / "measured.html"
        copy.write_text(page.replace("</body>", f"<script>{script}</script></body>"), encoding="utf-8")
        return json.loads(html.unescape(re.search(r'data-measured="([^"]*)"', chromium(copy, width))[1]))

    return run


@pytest.mark.parametrize(("report", "width"), [("small", 500), ("large", 1200), ("awkward", 1200)])
def test_every_figure_shows_with_its_labels_whole_and_apart(request, measure, report, width):
    page = request.getfixturevalue(report)
    measured = measure(page.path, width)
    assert measured["figures"] == len(list(page.path.parent.glob("figures/*.svg"))) > 10
    assert measured["labels"] > 200
    assert measured["overlapping"] == measured["cutOff"] == measured["requests"] == []
    assert measured["sidewaysScroll"] == measured["scripts"] == 0


def test_advice_on_21_candidates_fits_one_screen_above_its_timeline(measure, advice, tmp_path):
    advice["ranking"][2] |= {"algorithm": "RP3beta-popular-refined", "fit_seconds": 0.0024}
    write_advice(advice, tmp_path / "advice.html")
    measured = measure(tmp_path / "advice.html")
    assert 300 < measured["firstFigureTop"] <= 900
    assert measured["figures"] == 1 and measured["overlapping"] == measured["cutOff"] == []
    assert measured["sidewaysScroll"] == measured["clippedTables"] == 0
