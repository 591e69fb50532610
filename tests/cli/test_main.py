import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cf4cf_cli import __version__
from cf4cf_cli.cli.main import COMMANDS, main


def cf4cf(*words, **settings):
    return CliRunner().invoke(main, list(map(str, words)), prog_name="cf4cf", **settings)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_its_help_has_an_example(command):
    assert f"\n  {command} " in cf4cf("--help").stdout
    assert f"  cf4cf {command}" in cf4cf(command, "--help").stdout.split("\n", 1)[1]


def test_help_lists_the_options_on_reading_apart():
    own, on_reading = cf4cf("recommend", "--help").stdout.split("How the data is read:")
    assert "--horizon" in own and "--help" in own and "--encoding" not in own and "--encoding" in on_reading


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cf4cf_cli", "--help"], capture_output=True, text=True
    ).stderr
    assert "click" in imports
    assert not {"numpy", "pydantic", "yaml"} & set(imports.split())


def test_version():
    assert __version__ in cf4cf("--version").stdout
    root = Path(__file__).parents[2]
    assert f"\nversion: {__version__}\n" in (root / "CITATION.cff").read_text("utf-8")
    assert f"\n## {__version__}\n" in (root / "CHANGELOG.md").read_text("utf-8")


@pytest.mark.parametrize(("typed", "offered"), [("me", "meta-train"), ("run --ret", "--retry-failed")])
def test_shell_completion(typed, offered):
    words = {"COMP_WORDS": f"cf4cf {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert f"plain,{offered}" in cf4cf(env={"_CF4CF_COMPLETE": "bash_complete"} | words).stdout


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["stats"], "did you mean 'status'?"),
        (["run"], "Missing option '-c'"),
        (["run", "-c", "absent.yaml"], "absent.yaml: No such file"),
        (["run", "-c", "c.yaml", "--set", "baselevel.metric=auc"], "did you mean 'metrics'?"),
        (["run", "-c", "c.yaml", "--memory", "8"], "a size with a unit"),
        (["run", "-c", "c.yaml"], "absent.csv"),
        (["evaluate", "-c", "c.yaml", "--results", "my dir"], "`cf4cf fetch -c c.yaml --results 'my dir'`"),
    ],
)
def test_bad_usage_exits_2_with_the_remedy(tmp_path, monkeypatch, words, expected):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CF4CF_MIRROR", raising=False)
    (tmp_path / "c.yaml").write_text("name: s\ndatasets: [{name: d, path: absent.csv}]")
    result = cf4cf(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected in result.stderr


def test_status_of_a_new_study_writes_nothing(tmp_path):
    (tmp_path / "c.yaml").write_text("name: s\ndatasets: [coat]")
    result = cf4cf("status", "-c", tmp_path / "c.yaml", "--results", tmp_path / "results")
    assert "missing  0 of 1 dataset" in result.stdout
    assert not (tmp_path / "results").exists()
