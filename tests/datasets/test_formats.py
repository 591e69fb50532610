"""Every format and wrapper gives back the ratings that were written."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cf4cf_cli.datasets.reading import ReadOptions, archives, read_frame
from cf4cf_cli.errors import InputError

TEXT = b"user,item,rating\na,x,4\nb,y,3\n"
TWO = {("a", "x"): 4, ("b", "y"): 3}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for name, content in members.items():
            (info := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


WRITERS = {
    "comma": lambda frame: frame.to_csv(index=False).encode(),
    "semicolon": lambda frame: frame.to_csv(sep=";", decimal=",").encode("utf-16"),
    "tab": lambda frame: frame.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-8-sig"),
    "json lines": lambda frame: frame.to_json(orient="records", lines=True, date_format="iso").encode(),
    "json": lambda frame: frame.to_json(orient="records", date_format="iso").encode(),
    "parquet": lambda frame: frame.to_parquet(),
    "excel": lambda frame: workbook(data=[list(frame), *frame.to_numpy().tolist()]),
}
WRAPPERS = [
    bytes,
    gzip.compress,
    bz2.compress,
    lzma.compress,
    lambda c: zipped({"f": c}),
    lambda c: tarred({"f": c}),
]
IDS = st.text("ab07é ,;|:\"'\\-", min_size=1, max_size=6).filter(lambda text: text == text.strip())
ROWS = st.lists(
    st.tuples(IDS, IDS, st.sampled_from([0, 1.5, 2, 5]), st.integers(0, 3)), min_size=1, max_size=12
)


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=ROWS, wrap=st.sampled_from(WRAPPERS), order=st.permutations(range(4)))
def test_round_trip(read, pairs, writer, rows, wrap, order):
    frame = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    frame["time"] = pd.to_datetime(frame["time"] + 10**9, unit="s")
    latest = {(user, item): rating for user, item, rating, _ in sorted(rows, key=lambda row: row[3])}
    reading = read(wrap(WRITERS[writer](frame.iloc[:, order])), scale=(0, 5), item_separator="none")
    assert (pairs(reading), reading.duplicates) == (latest, len(rows) - len(latest))
    from_frame = read_frame(frame, ReadOptions(scale=(0, 5), item_separator="none"))
    assert reading.events.fingerprint == from_frame.events.fingerprint


def test_a_frame_with_gaps_categories_and_mixed_types(pairs):
    frame = pd.DataFrame(
        {
            "user": [1234567890123.0, None, 7.0],
            "item": pd.Series([7, "x", "7"], dtype=object),
            "stars": pd.Categorical([4, 1, 3]),
            "date": pd.to_datetime(["2024-01-01 01:00"] * 3).tz_localize("Europe/Paris"),
        }
    )
    reading = read_frame(frame.set_index("item"))
    assert (pairs(reading), reading.dropped) == ({("1234567890123", "7"): 4, ("7", "7"): 3}, {"no user": 1})
    assert reading.events.times[0] == 1704067200 * 10**6
    assert pairs(read_frame(pd.DataFrame([["a", "x", 4], ["b", "y", 3]]))) == TWO
    with pytest.raises(InputError, match=r"the data frame: .* row 2"):
        read_frame(frame.assign(user="a", stars=[4, None, 3]))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (",x,y / a,4, / b,,3", {}, TWO),
        ("user,7,8 / 1,4,- / 2,-,3", {}, {("1", "7"): 4, ("2", "8"): 3}),
        ("1,0,99 / 1,99,-3", {"skip_columns": 1, "missing": 99}, {("1", "1"): 0, ("2", "2"): -3}),
        ("0 2 / 1 0", {"feedback": "counts"}, {("1", "2"): 2, ("2", "1"): 1}),
    ],
)
def test_wide_matrices(read, pairs, text, options, expected):
    assert pairs(read(text, wide=True, **options)) == expected


def test_a_matrix_needs_its_options(read):
    text = "0 0 4 0 0 1 0 / 3 0 0 0 5 0 0"
    with pytest.raises(InputError, match="--wide"):
        read(text)
    with pytest.raises(InputError, match="--missing"):
        read(text, wide=True)


def test_the_choice_of_a_sheet(read, pairs):
    ratings = [[], ["Report"], [None, "user", "item", "rating"], [None, "a", "x", 4], [None, "b", "y", 3]]
    assert pairs(read(workbook(items=[["item", "price"], ["x", 2]], data=ratings))) == TWO
    both = workbook(old=[*ratings, [None, "c", "x", "?"]], new=ratings)
    with pytest.raises(InputError, match=r"--sheet .* old, new"):
        read(both)
    with pytest.raises(InputError, match="first on row 6"):
        read(both, sheet="old")
    assert pairs(read(both, sheet="new")) == TWO


def test_the_choice_of_a_member(read, pairs):
    assert pairs(read(zipped({"README": b"hi", "__MACOSX/._a": b"", "d/a.csv": TEXT}))) == TWO
    assert pairs(read(zipped({"ratings.csv": TEXT, "movies.csv": b"1,Up"}))) == TWO
    archive = zipped({"d/a.csv": TEXT, "d/b.csv": b"c,z"})
    with pytest.raises(InputError, match=r"--member .* d/a.csv, d/b.csv"):
        read(archive)
    assert pairs(read(archive, member="a.csv")) == TWO


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_never_writes_where_its_names_point(read, pairs, tmp_path, monkeypatch, pack):
    (scratch := tmp_path / "deep" / "scratch").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    for name in ("../../escaped.csv", str(tmp_path / "escaped.csv")):
        assert pairs(read(pack({name: TEXT}))) == TWO
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["deep", "ratings", "scratch"]


@pytest.mark.parametrize("wrap", WRAPPERS[1:])
def test_archives_that_are_too_large_or_cut(read, monkeypatch, wrap):
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(wrap(TEXT)[:-12])
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 20_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(wrap(TEXT * 1000))


def test_archives_that_nest_too_deep(read):
    content = TEXT
    for _ in range(archives.MAX_NESTING + 1):
        content = gzip.compress(content)
    with pytest.raises(InputError, match="deep"):
        read(content)


def test_json_faults_name_their_line(read):
    with pytest.raises(InputError, match="line 3 is not valid JSON"):
        read('{"user": 1, "item": 2} /  / {"user": 1,')
    with pytest.raises(InputError, match="first on line 2"):
        read('{"user": 1, "item": 2, "stars": 4} / {"user": "1", "item": 3, "stars": null}')


@pytest.mark.parametrize(
    "odd",
    [
        {"rating": pd.Series([4, 3], dtype="float16")},
        {"rating": pd.arrays.SparseArray([4, 3])},
        {"rating": pd.Categorical([4, "3"])},
        {"date": pd.period_range("2024-01-01", periods=2, freq="D")},
    ],
)
def test_a_frame_with_odd_types(pairs, odd):
    frame = pd.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "rating": [4, 3]} | odd)
    reading = read_frame(frame)
    assert (pairs(reading), reading.events.times is not None) == (TWO, "date" in odd)


def test_what_is_not_a_frame_is_refused():
    with pytest.raises(InputError, match="is a Series; make a pandas DataFrame"):
        read_frame(pd.Series([4, 3]))
