import os
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks import reading, suite, table
from benchmarks.inputs import GENERATED, TINY, Input
from benchmarks.settings import ENTRIES
from benchmarks.studies import HOUR, WINDOWS, common_windows
from benchmarks.timing import OURS, ROOT, Timing, execute
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.datasets.source import DatasetSpec


def test_a_failure_loses_no_other_timing_and_a_rehearsal_is_not_kept(tmp_path, monkeypatch):
    seen = []

    def measure(data):
        seen.append(data.name)
        if data.name == "broken":
            data.python("LensKit")
        return [Timing("work", OURS, 1)]

    monkeypatch.setitem(suite.PARTS, "study", suite.Part(measure, ("a", "broken", "b"), "tiny"))
    path = tmp_path / "timings.csv"
    result = CliRunner().invoke(suite.main, ["study", "--table", path, "--lenskit", tmp_path / "python"])
    assert result.exit_code == 1
    assert "give --lenskit" in result.output and "study on broken" in result.output
    assert seen == ["tiny", "a", "broken", "b"]
    assert table.read(path).dataset.tolist() == ["a", "b"]


def test_every_part_names_inputs_and_models_that_exist():
    for part in suite.PARTS.values():
        for name in filter(None, (*part.datasets, part.rehearsal)):
            name = name.removesuffix(":undated")
            if name not in GENERATED and not (ROOT / "configs" / f"{name}.yaml").exists():
                DatasetSpec.model_validate(name)
    for entry in ENTRIES.values():
        Configuration.model_validate(entry)


def test_a_backtest_ends_with_the_last_hour_and_tests_no_new_user(tmp_path):
    rows = Input(TINY, tmp_path, None, {}).pairs()
    newcomer = pd.DataFrame({"user": [-1], "item": [0], "time": [rows.time.max() + HOUR]})
    kept, cut, hours = common_windows(pd.concat([rows, newcomer]))
    assert set(kept.user) == set(kept.user[kept.time < cut])
    assert len(kept) > 0.9 * len(rows)
    assert kept.time.max().floor("h") == cut + (WINDOWS * hours - 1) * HOUR


def test_both_readers_find_the_same_users_and_items(tmp_path):
    data = Input(TINY, tmp_path, None, {})
    counts = "{} users, {} items".format(*data.log()[["user", "item"]].nunique())
    assert {it.tool: it.quality for it in reading.compare(data)} == {OURS: counts, "pandas": counts}


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux pins processes")
def test_a_command_has_one_core_or_all_of_them(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    cores = len(os.sched_getaffinity(0))
    script = "import os; print(len(os.sched_getaffinity(0)), os.getenv('OMP_NUM_THREADS'))"
    assert execute(sys.executable, "-c", script, one_core=True).printed == "1 1\n"
    assert execute(sys.executable, "-c", script).printed == f"{cores} None\n"
