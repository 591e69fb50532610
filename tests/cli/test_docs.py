"""The docs' commands run as they are written, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(code):
    return [shlex.split(line, comments=True)[1:] for line in code.splitlines() if line.startswith("cf4cf ")]


def test_the_tutorial_and_the_pages_on_advice_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in "tutorial", "recommend", "compare":
        for language, code in blocks(ROOT / "docs" / f"{page}.md"):
            if language == "python":
                exec(code, {})
            if language == "cron":
                Path("lists.csv").unlink()
            for words in commands(code.replace(" && ", "\n")) if language in ("sh", "cron") else []:
                result = CliRunner().invoke(main, words, catch_exceptions=False)
                assert result.exit_code == 0, (words, result.output)
                if words[:3] == ["compare", "orders.csv", "production.csv"]:
                    assert "is best" in result.output
                    assert not result.output.startswith("production")
    assert all(map(Path.exists, map(Path, ["advice.html", "lists.csv", "results/study/report.html"])))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_options_shown_and_links_lead_somewhere(page):
    for language, code in blocks(page):
        for name, *words in commands(code) if language == "sh" else []:
            options = {
                flag for it in main.get_command(None, name).params for flag in it.opts + it.secondary_opts
            }
            assert {word for word in words if re.fullmatch(r"--?[a-z-]+", word)} <= options
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
