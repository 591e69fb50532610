"""No command harms a file that the user names."""

import os
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.errors import InputError
from cf4cf_cli.outputs import LISTS, Output, check_outputs

OLD, NEW = '"user","item","rank","score"\n"a","x",1,0.5\n', "user,item,rank,score\nb,y,1,2\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = Recipe(users=60, items=30, ratings=900).generate()
    frame = pd.DataFrame({"user": rows.users, "item": rows.items, "rating": rows.values.astype(int)})
    for name in "a.csv", "b.csv":
        frame.to_csv(name, index=False)


def recommend(*words):
    return CliRunner().invoke(main, ["recommend", "--budget", "0", *words], catch_exceptions=False)


def write(path, kind=LISTS, **settings):
    with Output(Path(path), kind, **settings).writing() as draft:
        draft.write_text(NEW)


@pytest.mark.parametrize("option", ["--report", "--output"])
def test_a_glob_after_the_option_costs_no_ratings_file(option):
    before = Path("a.csv").read_bytes()
    refused = recommend(option, "a.csv", "b.csv")
    assert (refused.exit_code, refused.stdout, Path("a.csv").read_bytes()) == (2, "", before)
    assert "--force" in refused.stderr
    assert recommend(option, "a.csv", "b.csv", "--force").exit_code == 0
    assert Path("a.csv").read_bytes() != before


@pytest.mark.parametrize("lists", ["lists.csv", "lists.tsv", "lists.parquet"])
def test_a_nightly_job_replaces_its_own_outputs_and_no_other_kind(lists):
    for _ in range(2):
        assert recommend("a.csv", "--output", lists, "--report", "page.csv").exit_code == 0
    assert recommend("a.csv", "--report", lists).exit_code == 2
    assert recommend("a.csv", "--output", "page.csv").exit_code == 2
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("source", ["a.csv", "b.csv", "known/baselevel.parquet"])
def test_an_input_is_refused_even_with_force(source, link):
    Path("known").mkdir()
    Path("known/baselevel.parquet").write_text(OLD)
    before = Path(source).read_bytes()
    if link:
        link(source, "other.csv")
    output = "other.csv" if link else source
    refused = recommend("a.csv", "--test", "b.csv", "--knowledge", "known", "--output", output, "--force")
    assert refused.exit_code == 2 and "this command reads" in refused.stderr
    assert Path(source).read_bytes() == before


@pytest.mark.parametrize(
    ("content", "is_lists"),
    [
        (OLD, True),
        ("\ufeffuser\titem\trank\tscore\ttitle\r\n", True),
        ("", True),
        ("user,item,rating,score\n", False),
        ("user,item,rank,scores\n", False),
        ("user,item,score\n", False),
        ("\nuser,item,rank,score\n", False),
        ("PAR1 and no more", False),
    ],
)
def test_only_lists_pass_for_lists(content, is_lists):
    Path("old.csv").write_text(content, encoding="utf-8")
    if is_lists:
        write("old.csv")
    else:
        with pytest.raises(InputError, match="--force"):
            write("old.csv")
    assert Path("old.csv").read_text() == (NEW if is_lists else content)


def test_ratings_in_parquet_do_not_pass_for_lists():
    pd.read_csv("a.csv").to_parquet("a.parquet")
    assert recommend("b.csv", "--output", "a.parquet").exit_code == 2


def test_a_link_and_a_mode_are_kept():
    (real := Path("real.csv")).write_text(OLD)
    real.chmod(0o600)
    Path("link.csv").symlink_to(real)
    assert recommend("a.csv", "--output", "link.csv").exit_code == 0
    assert Path("link.csv").is_symlink() and len(pd.read_csv(real)) > 100
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_new_file_has_the_usual_mode_unless_its_kind_is_private():
    write("usual.csv")
    write("private.csv", LISTS._replace(private=True))
    assert Path("usual.csv").stat().st_mode == Path("a.csv").stat().st_mode
    assert stat.S_IMODE(Path("private.csv").stat().st_mode) == 0o600


def test_what_cannot_be_written_is_refused_even_with_force():
    Path("kept.csv").write_text(OLD)
    Path("kept.csv").chmod(0o444)
    Path("loop.csv").symlink_to("loop.csv")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket.csv")
    for name, cause in {"kept.csv": "read-only", "loop.csv": "loop", "socket.csv": "neither a file"}.items():
        refused = recommend("a.csv", "--output", name, "--force")
        assert refused.exit_code == 2 and cause in refused.stderr
    assert Path("kept.csv").read_text() == OLD


def test_a_block_device_is_refused():
    try:
        os.mknod("disk.csv", stat.S_IFBLK | 0o600, os.makedev(0, 0))  # these numbers name no device
    except PermissionError:
        pytest.skip("this user may not make device nodes")
    with pytest.raises(InputError, match="neither a file"):
        Output(Path("disk.csv"), LISTS, force=True).check()


def test_a_pipe_is_written_into():
    os.mkfifo(pipe := Path("pipe"))
    with ThreadPoolExecutor(1) as reader:
        received = reader.submit(pipe.read_text)
        write(pipe)
    assert received.result() == NEW and pipe.is_fifo()


def test_lists_on_stdout_are_alone_there_and_follow_what_a_file_held():
    Path("all.txt").write_text("earlier\n")
    Path("out").symlink_to("/dev/stdout")
    words = [sys.executable, "-m", "cf4cf_cli", "recommend", "a.csv", "--budget", "0", "--output", "out"]
    with Path("all.txt").open("a") as stdout:
        subprocess.run(words, stdout=stdout, stderr=subprocess.DEVNULL, check=True)
    recommend("a.csv", "--output", "lists.csv")
    assert Path("all.txt").read_text() == "earlier\n" + Path("lists.csv").read_text()


@pytest.mark.skipif(not Path("/dev/full").is_char_device(), reason="needs /dev/full")
def test_a_full_disk_is_named_with_its_remedy():
    Path("full").symlink_to("/dev/full")
    failed = recommend("a.csv", "--output", "full")
    assert failed.exit_code == 1 and "full: No space left on device; make room" in failed.stderr


def test_a_failed_write_leaves_the_earlier_output_and_no_draft():
    Path("old.csv").write_text(OLD)
    with pytest.raises(KeyboardInterrupt), Output(Path("old.csv"), LISTS).writing() as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert Path("old.csv").read_text() == OLD and not list(Path().glob(".*"))


def test_two_outputs_cannot_share_a_file():
    with pytest.raises(InputError, match="two outputs"):
        check_outputs(Output(Path("x.csv"), LISTS), None, Output(Path("x.csv").absolute(), LISTS))


@pytest.mark.parametrize(
    "line",
    [
        "fit a.csv --use Trending --save ./a.csv",
        "fit a.csv --use entry.json --save entry.json",
        "predict model.csv --output model.csv",
        "predict model.csv --users b.csv --output b.csv",
        "compare a.csv --use model.csv --per-user model.csv",
        "init a.csv -o a.csv",
    ],
)
def test_no_command_writes_over_what_it_reads(line):
    Path("entry.json").write_text('{"use": "Trending"}')
    CliRunner().invoke(main, ["fit", "a.csv", "--use", "MostPopular", "--save", "model.csv"])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refused = CliRunner().invoke(main, [*line.split(), "--force"])
    assert refused.exit_code == 2 and "this command reads" in refused.stderr
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
