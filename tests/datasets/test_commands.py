"""`inspect`, `list` and `init`, as a user runs them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main
from cf4cf_cli.datasets.source import load_dataset
from cf4cf_cli.study.config import load_config


@pytest.fixture
def cf4cf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.csv").write_text("Kunde;Artikel;Note\na;x;5\na;x;4\nb;y;2\n;y;3\n")
    return lambda *args: CliRunner().invoke(main, args, catch_exceptions=False)


def test_inspect(cf4cf):
    refused = cf4cf("inspect", "r.csv")
    assert refused.exit_code == 2 and "--value-column" in refused.stderr and not refused.stdout
    facts = json.loads(cf4cf("inspect", "r.csv", "--value-column", "3", "--json").stdout)
    keys = ("users", "items", "ratings", "duplicates", "rating_min", "rating_max")
    assert [facts[key] for key in keys] == [2, 2, 2, 1, 2, 5]
    assert len(facts["metafeatures"]) == 74
    text = cf4cf("inspect", "r.csv", "--value-column", "note", "--scale", "1", "6").stdout
    for told in ("user = 'Kunde'", "from 1 to 6", "left out 1 row with no user", "merged 1 repeat", "gini"):
        assert told in text


@pytest.mark.parametrize("flags", [("--scale", "5", "1"), ("--missing", "nan"), ("--skip-columns", "1")])
def test_bad_flags_are_named(cf4cf, flags):
    result = cf4cf("inspect", "r.csv", *flags)
    assert result.exit_code == 2 and flags[0] in result.stderr


def test_inspect_in_an_ascii_locale(tmp_path):
    (tmp_path / "r.csv").write_bytes("user,item,rating,größe\nJosé,x,4,a\nJosè,x,3,b\n".encode("cp1252"))
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "cf4cf_cli", "inspect", tmp_path / "r.csv", "--encoding", "cp1252"]
    assert b"\nusers              2 " in subprocess.check_output(command, env=environment)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("datasets", "anime"), ("algorithms", "EASE"), ("metrics", "ndcg"), ("selectors", "cf4cf")],
)
def test_list(cf4cf, kind, name):
    rows = json.loads(cf4cf("list", kind, "--json").stdout)
    text = cf4cf("list", kind).stdout
    assert name in [row["name"] for row in rows] and all(row["name"] in text for row in rows)
    assert all(row.get("description") or (row["credit"] and row["terms"]) for row in rows)


def test_init_writes_a_config_that_reads_the_same_files(cf4cf, tmp_path):
    awkward = "2024: #1 {no}, yes.csv"
    Path(awkward).write_text("a,x,1\nb,y,2\nc,y,3\n")
    assert cf4cf("init", "r.csv", awkward, "--value-column", "3", "-o", "new/no.yaml").exit_code == 0
    config = load_config(tmp_path / "new" / "no.yaml")
    assert config.name == "no"
    assert [load_dataset(spec, tmp_path).events.n_users for spec in config.datasets] == [2, 3]


def test_init_overwrites_only_on_request_and_never_the_data(cf4cf):
    Path("study.yaml").write_text("mine")
    assert cf4cf("init").exit_code == 2 and Path("study.yaml").read_text() == "mine"
    assert cf4cf("init", "r.csv", "-o", "r.csv", "--force").exit_code == 2
    assert cf4cf("init", "--force").exit_code == 0 and load_config(Path("study.yaml")).datasets


def test_list_shows_installed_algorithms_and_why_one_is_broken(cf4cf, tmp_path, monkeypatch):
    (package := tmp_path / "extra-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[cf4cf.algorithms]\nBroken = absent_module:Model\n"
        "Added = cf4cf_cli.algorithms.ranking.popularity:MostPopular\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    usable, broken = cf4cf("list", "algorithms").stdout.split("not usable")
    assert "Added" in usable and "Broken" in broken and "absent_module" in broken
