from benchmarks import table
from benchmarks.timing import OURS, Timing


def timings(ours, **peers):
    return [Timing("fitting", tool, seconds) for tool, seconds in {OURS: ours, **peers}.items()]


def test_a_ratio_is_against_our_time_for_the_same_case():
    rows = [
        Timing("fitting", tool, seconds, case)
        for tool, seconds, case in [(OURS, 1, "a"), (OURS, 4, "b"), ("peer", 2, "a"), ("peer", 2, "b")]
    ]
    assert table.rows_of("part", "small", rows).ratio.fillna(0).tolist() == [0, 0, 2, 0.5]


def test_an_update_replaces_one_part_on_one_dataset_where_it_stands(tmp_path):
    path = tmp_path / "timings.csv"
    table.update(path, table.rows_of("a", "", timings(1, old=2, older=3)))
    table.update(path, table.rows_of("a", "NA", timings(4)))
    table.update(path, table.rows_of("b", "", timings(5)))
    table.update(path, table.rows_of("a", "", timings(6, new=7)))
    rows = table.read(path)[["part", "dataset", "tool", "seconds"]].to_numpy().tolist()
    assert rows == [["a", "", OURS, 6], ["a", "", "new", 7], ["a", "NA", OURS, 4], ["b", "", OURS, 5]]
    assert list(tmp_path.iterdir()) == [path]


def test_the_summary_takes_the_fastest_peer_on_each_dataset(tmp_path):
    path = tmp_path / "timings.csv"
    table.update(path, table.rows_of("a", "small", timings(2, x=1, y=90)))
    table.update(path, table.rows_of("a", "large", timings(2, x=90, y=24)))
    table.update(path, table.rows_of("b", "small", [Timing("one", OURS, 0.004), Timing("two", OURS, 1.26)]))
    table.update(path, table.rows_of("b", "large", [Timing("two", OURS, 125, memory_gb=2.5)]))
    assert table.summary(table.read(path)).splitlines() == [
        "| work | against | times as fast |",
        "| --- | --- | --- |",
        "| fitting | x or y | 0.5 to 12 |",
        "",
        "| work | small | large |",
        "| --- | --- | --- |",
        "| one | 4 ms |  |",
        "| two | 1.3 s | 125 s, 2.5 GB |",
    ]


def test_there_is_no_summary_before_any_timing(tmp_path):
    assert table.summary(table.read(tmp_path / "timings.csv")) == ""
