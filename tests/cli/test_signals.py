"""A signal stops any command tidily, and never with status 0."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress

import click
import pytest
from click.testing import CliRunner

from cf4cf_cli.cli import main as entry

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@pytest.fixture
def invoke(monkeypatch):
    def as_command(function):
        monkeypatch.setattr(entry.LazyGroup, "get_command", lambda *_: click.command("inspect")(function))
        return CliRunner().invoke(entry.main, ["inspect"], catch_exceptions=False)

    return as_command


def send(number):
    assert signal.getsignal(number) != signal.SIG_DFL  # which would end the tests
    signal.raise_signal(number)


@pytest.mark.parametrize("number", SIGNALS)
def test_temporary_files_are_removed_although_the_signal_comes_twice(invoke, number, tmp_path):
    def command():
        folder = tempfile.TemporaryDirectory(dir=tmp_path)
        try:
            send(number)
        finally:
            send(number)
            folder.cleanup()
            click.echo("tidy")

    before = signal.getsignal(number)
    result = invoke(command)
    assert (result.exit_code, result.stdout, result.stderr) == (1, "tidy\n", "Error: interrupted\n")
    assert not list(tmp_path.iterdir()) and signal.getsignal(number) == before


@pytest.mark.parametrize(
    "then", [lambda: None, lambda: 1 / 0, lambda: [time.sleep(0.01) for _ in range(999)]]
)
def test_a_swallowed_interrupt_still_ends_the_command(invoke, monkeypatch, then):
    def command():
        with suppress(KeyboardInterrupt):
            send(signal.SIGTERM)
        if then():
            click.echo("carried on")

    monkeypatch.setattr(entry, "INSIST_SECONDS", 0.2)
    result = invoke(command)
    assert (result.exit_code, result.output) == (1, "Error: interrupted\n")


def test_nohup_and_systems_without_sighup(invoke, monkeypatch):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert invoke(lambda: send(signal.SIGHUP)).exit_code == 0
    finally:
        signal.signal(signal.SIGHUP, before)
    monkeypatch.delattr(signal, "SIGHUP")
    assert invoke(lambda: send(signal.SIGTERM)).exit_code == 1


def test_sigterm_leaves_no_unpacked_data(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("r.csv", "user,item,rating\n" + "a,x,4\nb,y,2\n" * 2_000_000)
    (scratch := tmp_path / "scratch").mkdir()
    words = [sys.executable, "-m", "cf4cf_cli", "inspect", tmp_path / "r.zip"]
    with subprocess.Popen(
        words, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not list(scratch.glob("*/*")):
            time.sleep(0.002)
        process.terminate()
        errors = process.stderr.read()
    assert (process.returncode, errors, list(scratch.iterdir())) == (1, b"Error: interrupted\n", [])
