"""Text files as people save them: the right ratings, or a message that names the cause."""

import csv
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cf4cf_cli.datasets.reading import cells, read_files, read_table
from cf4cf_cli.errors import InputError

TWO = {("a", "x"): 4, ("b", "y"): 3}
CELLS = st.text("a7é ,;|\t\n\"'\\", max_size=5).map("a{}z".format)
ORDERS = (
    "order_id,date,customer,sku,quantity,price / 1,2024-01-01,ann,tea,2,4.5 / 2,2024-01-02,ann,tea,1,4.5 / "
    "3,2024-01-03,ann,tea,-1,4.5 / 4,2024-01-03,,jam,1,3 / 5,2024-01-04,bob,jam,5,3"
)


def column(values, header="user,item,rating / "):
    return header + " / ".join(f"u{n},i{n},{value}" for n, value in enumerate(values))


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rating / a,x,4 / b,y,3",
        "a,x,4 / b,y,3",
        "a\tx\t4 / b\ty\t3",
        "a x 4 / b y 3",
        "  a   x  4 / b y      3  ",
        "a x 4,0 / b y 3,0",
        "a;x;4,0 / b;y;3,0",
        "a::x::4 / b::y::3",
        "a|x|4 / b|y|3",
        '"a", "x", "4" / "b", "y", "3"',
        "Our ratings, all of them /  / user,item,rating / a,x,4 /  / ,, /    / b,y,3",
        "Ratings,, / Exported:,today, / user,item,rating / a,x,4 / b,y,3",
        "# ratings /  / a,x,4 / b,y,3",
        "% weighted / a x 4 / b y 3",
        "a,x,4,2024-01-01 10:00 / b,y,3,2024-01-01 11:00",
        "user,item,rating,genres / a,x,4,A|B|C|D|E / b,y,3,A|B|C|D|E",
        "sep=; / user;item;rating / a;x;4 / b;y;3",
        "user,item,rating\r\na,x,4\r\nb,y,3\r\n",
        "user,item,rating\ra,x,4\rb,y,3\r",
        "user,item,rating / a,x,4, / b,y,3,",
        "userId,movieId,rating / a,x,4 / b,y,3",
        "Item ID;Customer;Stars / x;a;4 / y;b;3",
        "rating:float\titem_id:token\tuser_id:token / 4\tx\ta / 3\ty\tb",
        ",USER,product_name,product_id,avg_rating,My Rating / 0,a,Tea,x,2.2,4 / 1,b,Jam,y,1.1,3",
        'user,item,rating,review / a,x,4,"good, / very ""good""" / b,y,3,',
        'user\titem\trating\treview / a\tx\t4\t"so good / b\ty\t3\tfine',
        "user,item,rating / a,x,4 / user,item,rating / b,y,3 / Total,,7",
        "0,1,2 / a,x,4 / b,y,3",
        "user,item,rating,paid_at,created_at / a,x,4,2024-01-02,2024-01-01 / b,y,3,,2024-01-01",
        "a,x,978300761,4 / b,y,978300760,3",
        "2024-01-01,a,x,4 / 2024-01-02,b,y,3",
    ],
)
def test_the_same_two_ratings(read, pairs, text):
    reading = read(text)
    assert (pairs(reading), reading.events.feedback) == (TWO, "explicit")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_encodings(read, pairs, encoding):
    text = "user,item,rating\nJosé,x€,4\nZoë,y,3\n"
    assert pairs(read(text.encode(encoding))) == {("José", "x€"): 4, ("Zoë", "y"): 3}


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "José"), ("cp1251", "Товар22"), ("gbk", "商品")])
def test_an_id_that_does_not_decode_names_its_line_and_the_option(read, encoding, name):
    text = "a,x,4\n" * 3000 + f"{name},y,3\n"
    for options in ({}, {"drop_bad_rows": True}):
        with pytest.raises(InputError, match=r"line 3001 does not decode: .*--encoding"):
            read(text.encode(encoding), **options)
    assert name in read(text.encode(encoding), encoding=encoding).user_ids.to_pylist()
    for marked in ("utf-16", "utf-8-sig"):  # the mark goes before the option
        assert name in read(text.encode(marked), encoding=encoding).user_ids.to_pylist()


def test_bytes_in_unused_columns_do_not_matter(read, pairs):
    text = "Größe\nuser,item,qty,Straße,status\na,x,4,Süd,livré\nb,y,3,Ost,livré\n"
    assert pairs(read(text.encode("cp1252"))) == TWO


@pytest.mark.parametrize(
    ("header", "encoding"), [("客户编号,商品编码,数量", "gbk"), ("user,item,Quantité", "cp1252")]
)
def test_a_needed_header_that_does_not_decode(read, pairs, header, encoding):
    content = f"{header}\na,x,4\nb,y,3".encode(encoding)
    with pytest.raises(InputError, match=r"header line does not decode.*--encoding"):
        read(content)
    assert pairs(read(content, user_column=1, item_column=2, value_column=3)) == TWO


def test_ids_stay_text(read):
    assert read("007,x,1 / 7,x,2 / NA,x,3 / null,x,4").user_ids.to_pylist() == ["007", "7", "NA", "null"]
    assert read("auth0|1,x,4 / auth0|2,y,3").user_ids.to_pylist() == ["auth0|1", "auth0|2"]
    assert read("Zoe\u0308,x,4 / Zo\u00eb ,y,3").user_ids.to_pylist() == ["Zo\u00eb"]
    assert read("Ann\xa0Lee,x,4 / Ann Lee,y,3").user_ids.to_pylist() == ["Ann Lee"]


@pytest.mark.parametrize(
    ("text", "remedy", "options"),
    [
        ("a,x,2,4 / b,y,5,3", "--value-column", {"value_column": 4}),
        ("user,item,zufrieden / a,x,4 / b,y,3", "--value-column", {"value_column": "Zufrieden"}),
        ("wer,was,rating / a,x,4 / b,y,3", "--user-column", {"user_column": "wer"}),
        ("user,sku,asin,rating / a,x,p,4 / b,y,q,3", "--item-column", {"item_column": "2"}),
        ("4.0,a,x / 3.00,b,y", "--value-column", {"value_column": 1}),
        (",a,x,4 / ,b,y,3", "--user-column", {"user_column": 2, "item_column": 3}),
    ],
)
def test_columns_that_cannot_be_told_apart(read, pairs, text, remedy, options):
    with pytest.raises(InputError, match=remedy) as refusal:
        read(text)
    assert text.split(" / ")[1].replace(",", " | ") in str(refusal.value)
    assert pairs(read(text, **options)) == TWO


@pytest.mark.parametrize("first", [lambda n: n * 7 % 5 + 1, lambda n: 978300760 + n])
def test_leading_ratings_or_times_are_not_taken_for_users(read, first):
    with pytest.raises(InputError, match="--user-column"):
        read(" / ".join(f"{first(n)},{n},{n * 3 % 50}" for n in range(50)))


@pytest.mark.parametrize("bad", ["", "-", "nan", "inf", "1e99", "four"])
def test_bad_ratings_stop_the_reading_or_are_dropped_and_counted(read, pairs, bad):
    text = f"Title /  / user,item,rating / a,x,4 /  / c,x,{bad} / b,y,3 / d,x,{bad}"
    with pytest.raises(InputError, match=r"ratings: has 2 rows .* first on line 6.*--drop-bad-rows"):
        read(text)
    reading = read(text, drop_bad_rows=True)
    assert (pairs(reading), reading.dropped) == (TWO, {"a value that is not a number": 2})


def test_a_bad_first_row_is_not_taken_for_a_header_or_title(read):
    for first in ("c,x,-", "c,x"):
        with pytest.raises(InputError, match="line 1"):
            read(f"{first} / a,x,4 / b,y,3")


def test_rows_of_another_width(read, pairs):
    text = "a,x,4 / c,x,4,5 / b,y,3"
    with pytest.raises(InputError, match="1 row without the usual 3 cells, first on line 2"):
        read(text)
    reading = read(text, drop_bad_rows=True)
    assert (pairs(reading), sum(reading.dropped.values())) == (TWO, 1)


def test_a_stray_quote_does_not_swallow_rows(read):
    rows = ["user,item,rating,note", *["a,x,4,ok"] * 1500, 'b,x,3,"oops', "c,x,2,ok", "d,x,1,ok"]
    with pytest.raises(InputError, match="line 1502 has a quote"):
        read("\n".join(rows))


def test_the_latest_rating_counts(read, pairs):
    reading = read("a,x,5 / a,x,4 / b,y,3")
    assert (pairs(reading), reading.duplicates) == (TWO, 1)
    assert pairs(read("a,x,4,978300761 / a,x,5,978300760 / b,y,3,978300760")) == TWO


def test_an_order_log(read, pairs):
    reading = read(ORDERS)
    assert (reading.events.feedback, pairs(reading)) == ("counts", {("ann", "tea"): 3, ("bob", "jam"): 5})
    assert reading.dropped == {"no user": 1, "a negative count, such as a return": 1}
    assert pairs(read(ORDERS, feedback="events")) == {("ann", "tea"): 2, ("bob", "jam"): 1}
    renamed = ORDERS.replace("quantity,price", "Qty Ordered,Rate")
    assert pairs(read(renamed)) == pairs(reading)
    with pytest.raises(InputError, match="--user-column"):
        read(ORDERS.replace("customer", "bill_to"))


@pytest.mark.parametrize(
    ("text", "feedback", "extremes"),
    [
        ("a,x / b,y", "events", (1, 1)),
        ("user,item,price,tax_rate / a,x,4,2 / b,y,3,2", "events", (1, 1)),
        (column([1, 1, 1]), "events", (1, 1)),
        (column([0, 3, 5]), "explicit", (0, 5)),
        (column([-10, 0, 9.5], header=""), "explicit", (-10, 9.5)),
        (column(["TRUE", "FALSE"]), "explicit", (0, 1)),
        (column([1] * 40 + [2, 590, 600]), "counts", (1, 600)),
        (column([1] * 40 + [2, 30], header=""), "counts", (1, 30)),
        (column([3, 5], header="user,item,plays / "), "counts", (3, 5)),
    ],
)
def test_the_kind_of_feedback(read, text, feedback, extremes):
    reading = read(text)
    assert (reading.events.feedback, reading.value_range) == (feedback, extremes)


@pytest.mark.parametrize(
    "text",
    [
        column([4, 5, 4, 3, 99], header=""),
        column([1] * 30 + [2] * 9 + [3], header=""),
        column([19.99, 45.5, 30], header=""),
    ],
)
def test_doubtful_values_are_refused(read, text):
    with pytest.raises(InputError, match=r"--feedback.*--missing"):
        read(text)


@pytest.mark.parametrize("options", [{}, {"feedback": "explicit"}])
@pytest.mark.parametrize(
    ("top", "rounds", "stray"),
    [(5, 4, 7), (5, 4, 10), (5, 100, 6), (5, 100, 55), (5, 1, 99), (5, 4, -1), (10, 5, 77)],
)
def test_a_stray_rating_is_refused_by_its_line(read, top, rounds, stray, options):
    text = column([3, stray, *list(range(1, top + 1)) * rounds])
    with pytest.raises(InputError, match=rf"1 row .* line 3: '{stray}'.*--scale.*--missing.*--drop-bad-rows"):
        read(text, **options)
    assert read(text, missing=stray).value_range == read(text, drop_bad_rows=True).value_range == (1, top)
    assert stray in read(text, scale=(-1, 100)).value_range


@pytest.mark.parametrize(
    "values",
    [
        [1, 5, *[2, 3, 4] * 200],
        [10, *range(1, 9)] + [7, 8] * 200,
        [0, *[1, 2, 3, 4, 5] * 200],
        [1, 2, 4, 5, 10],
        [7, *[6] * 8, *[1, 2, 3, 4, 5] * 40],
        [-10, *[1, 2, 10] * 100],
        [100, *[20, 40, 60, 80] * 100],
    ],
)
def test_rare_extremes_are_no_strays(read, values):
    assert read(column(values)).value_range == (min(values), max(values))


def test_a_missing_value_and_a_declared_scale(read):
    assert read(column([4, 5, 3, 99]), missing=99).value_range == (3, 5)
    assert read(column([3, 5]), scale=(1, 5)).events.scale == (1, 5)
    with pytest.raises(InputError, match="outside 1 to 5, first on line 3: '6'"):
        read(column([3, 6]), scale=(1, 5))


def test_units_and_row_order_change_nothing(read):
    def fingerprint(factor, order):
        rows = [f"u{n % 9},i{n},{round((n * 7 % 5 + 1) * factor, 6)}" for n in range(40)]
        return read("\n".join(rows[::order])).events.fingerprint.pairs

    assert len({fingerprint(factor, order) for factor in (1, 0.2, 20) for order in (1, -1)}) == 1


@pytest.mark.parametrize(
    ("cell", "decimal", "value"), [("1,200", ".", 1200), ("1.200", ",", 1200), ("1.200", ".", 1.2)]
)
def test_a_mark_before_three_digits_is_ambiguous(read, cell, decimal, value):
    text = f"user;item;plays / a;x;{cell} / b;y;1"
    with pytest.raises(InputError, match="--decimal"):
        read(text)
    assert read(text, decimal=decimal).value_range == (1, value)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["978300761", "978300760"], ["2000-12-31T22:12:41", "2000-12-31T22:12:40"]),
        (["978300760001", "978300760000"], ["2000-12-31T22:12:40.001", "2000-12-31T22:12:40"]),
        (["978300760.277", "978300760"], ["2000-12-31T22:12:40.277", "2000-12-31T22:12:40"]),
        (["978300760000001000", "978300760000000000"], ["2000-12-31T22:12:40.000001", "2000-12-31T22:12:40"]),
        (["2024-01-02", "2024-01-01 10:30:00"], ["2024-01-02", "2024-01-01T10:30"]),
        (["2024-01-01T10:00:00+02:00", "2024-01-01T09:00:00Z"], ["2024-01-01T08:00", "2024-01-01T09:00"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["01/02/2024 1:05 PM", "1/13/2024"], ["2024-01-02T13:05", "2024-01-13"]),
        (["01.02.2024", "2024-03-04"], ["2024-02-01", "2024-03-04"]),
        (["March 4, 2024", "5 Mar 2024"], ["2024-03-04", "2024-03-05"]),
        (["1600000000", "1600000001000"], ["2020-09-13T12:26:40", "2020-09-13T12:26:41"]),
        (["1600000000000000000", "1600000001"], ["2020-09-13T12:26:40", "2020-09-13T12:26:41"]),
        (["20240131", "20240201"], ["2024-01-31", "2024-02-01"]),
        (["202312", "202401"], ["2023-12-01", "2024-01-01"]),
        (["2023-12", "2024-01"], ["2023-12-01", "2024-01-01"]),
        (["1999", "2024"], ["1999-01-01", "2024-01-01"]),
        (["2024013123", "2024020100"], ["2024-01-31T23", "2024-02-01"]),
        (["638396640000000000", "638396640010000010"], ["2024-01-01", "2024-01-01T00:00:01.000001"]),
        (["45292", "45292.5"], ["2024-01-01", "2024-01-01T12:00"]),
    ],
)
def test_times(read, cells, expected):
    times = read(f"user;item;date / a;x;{cells[0]} / b;x;{cells[1]}").events.times
    assert times.tolist() == np.array(expected, "datetime64[us]").astype(np.int64).tolist()


def test_dates_as_digits_in_another_order_need_their_format(read):
    text = "user,item,date / a,x,31012024 / b,x,01022024"
    with pytest.raises(InputError, match=r"no dates of a known form; set --date-format.*--time-column"):
        read(text)
    assert np.diff(read(text, date_format="%d%m%Y").events.times) == 24 * 3600 * 10**6
    assert read(text, time_column="date").events.times.tolist() == [31012024 * 10**6, 1022024 * 10**6]


@pytest.mark.parametrize("kind", [int, float])
def test_dates_that_were_saved_as_numbers_get_their_leading_zero_back(read, kind):
    text = column(list(map(kind, [3022024, 11022024, 1122024])), header="user,item,time / ")
    days = np.sort(read(text, date_format="%d%m%Y").events.times).astype("datetime64[us]")
    assert np.array_equal(days, np.array(["2024-02-03", "2024-02-11", "2024-12-01"], "datetime64[D]"))


@pytest.mark.parametrize(("last", "kind"), [(15, int), (52, int), (52, float)])
def test_years_with_weeks_need_their_format(read, last, kind):
    weeks = list(map(kind, [202401] * 1500 + list(range(202402, 202401 + last))))
    text = column(weeks, header="user,item,time / ")
    with pytest.raises(InputError, match=r"'time' look like years and weeks; set --date-format.*'%G%V'"):
        read(text)
    days = np.unique(read(text, date_format="%G%V").events.times).astype("datetime64[us]")
    assert np.array_equal(days, np.datetime64("2024-01-01") + 7 * np.arange(last))


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_gap_does_not_make_seconds_of_weeks(read, gap):
    with pytest.raises(InputError, match="look like years and weeks"):
        read(column([*range(202401, 202453), gap], header="user,item,time / "), drop_bad_rows=True)


def test_days_of_2020_that_look_like_weeks_are_offered_their_format(read):
    text = column(range(200301, 200332), header="user,item,date / ")
    with pytest.raises(InputError, match="'%y%m%d' for days"):
        read(text)
    assert read(text, date_format="%y%m%d").events.times.min() == np.datetime64("2020-03-01", "us").astype(
        int
    )


def test_years_with_weeks_may_be_confirmed_as_seconds(read):
    reading = read(column(range(202401, 202453), header="user,item,week / "), time_column="week")
    assert reading.events.times.min() == 202401 * 10**6 and "years and weeks" in reading.warnings[-1]


def test_one_thirteenth_month_is_a_bad_time_and_no_week(read):
    with pytest.raises(InputError, match="no readable time, first on line 14: '202413'"):
        read(column(range(202401, 202414), header="user,item,time / "))


def test_numbers_that_may_count_days_are_pointed_out(read):
    text = column([19723, 19724.5, 19730], header="user,item,time / ")
    assert "'time' are read as seconds" in read(text).notes[-1] and "to days" in read(text).notes[-1]
    reading = read(text, date_format="days")
    expected = np.array(["2024-01-01", "2024-01-02T12", "2024-01-08"], "datetime64[us]")
    assert np.array_equal(reading.events.times.astype("datetime64[us]"), expected) and not reading.notes
    with pytest.raises(InputError, match="no readable time, first on line 5: 'soon'"):
        read(text + " / u,i,soon", date_format="days")


def test_doubtful_and_bad_times(read):
    text = "a,x,01/02/2024 / b,x,03/02/2024"
    with pytest.raises(InputError, match="--date-format"):
        read(text)
    assert np.ptp(read(text, date_format="%d/%m/%Y").events.times) == 2 * 24 * 3600 * 10**6
    with pytest.raises(InputError, match="no readable time, first on line 3: 'soon'"):
        read("user,item,date / a,x,2024-01-01 / b,x,soon")
    assert read("user,item,release_date / a,x,2024-01-01").events.times is None


@pytest.mark.parametrize("odd", ["0", "-1", "1980-01-01", "1900-01-01", "2099-12-31"])
def test_placeholder_times(read, odd):
    usual = ["2024-01-01", "2024-02-01"] if len(odd) > 2 else [1700000000, 1700000001]
    text = column([*usual, odd], header="user,item,timestamp / ")
    with pytest.raises(InputError, match=f"1 row with a placeholder time, first on line 4: '{odd}'"):
        read(text)
    assert read(text, drop_bad_rows=True).rows == 2 and read(text, time_column="none").rows == 3


def test_times_from_a_start_of_their_own_keep_their_order(read):
    for step in (36, 10**7, 10**9):
        text = " / ".join(f"u{n:03},x,{n * step}" for n in range(300))
        assert (np.diff(read(text, time_column=3).events.times) > 0).all()
    with pytest.raises(InputError, match=r"holds the times \(column 3"):
        read(" / ".join(f"u{n % 9},i{n},{n * 36}" for n in range(50)))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=6),
    separator=st.sampled_from(",;|\t"),
    has_blank_line=st.booleans(),
)
def test_both_parsers_give_back_what_the_csv_module_wrote(tmp_path, rows, separator, has_blank_line):
    with (path := tmp_path / "table").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("user", "item", "note"), *rows])
        file.write("  \n" * has_blank_line)  # which pyarrow takes for a short row
    table = read_table(path)
    assert list(zip(*table.to_pydict().values(), strict=True)) == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"user,item,rating\n", "no rows"),
        (b"RatingID,UserID,WineID,Rating\n", "no rows"),
        (b"UserID,WineID\n", "no rows"),
        (b"a\nb\n", "one cell"),
        (b"<!DOCTYPE html><p>a, b</p>", "web page"),
        (b"\x89PNG" + bytes(range(256)), "NUL bytes"),
        (b"a," * 2**21, "not a table"),
        (b"a," * 150_000, "150,001 columns, and the limit is 1,000.*--wide"),
        (b"a,x\n" * 2**20 + b"a," * 2**23, "not a table"),
        (b"user,item,liked\na,x,yes\nb,y,no", "not a number"),
        (b"user,item,rating\na,x,4,5,\nb,y,3,5,", "without the usual 3 cells"),
        ("é,x\n".encode() * 10**5 + b"\xe9,y\n", "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_cannot_be_read_say_why(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_several_files_and_a_test_file(tmp_path, pairs):
    texts = {"1": "a,x,4", "2": "item;user;rating\ny;b;1", "test": "b,y,3", "events": "a,x"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    reading = read_files([tmp_path / "1", tmp_path / "2"], test=[tmp_path / "test"])
    assert (pairs(reading), reading.events.in_test.tolist()) == (TWO, [False, False, True])
    with pytest.raises(InputError, match="has a value column"):
        read_files([tmp_path / "1", tmp_path / "events"])
    with pytest.raises(InputError, match="absent: does not exist"):
        read_files([tmp_path / "absent"])


@given(st.lists(st.text("ab é\0", max_size=12), min_size=1, max_size=60), st.integers(1, 6))
def test_many_ids_are_coded_exactly_whatever_their_hashes(ids, slot_bits):
    column = pa.chunked_array([ids, ids[::-1] * (2**15 // len(ids) + 1)])
    with mock.patch.multiple(cells, MANY_ROWS=0, SLOT_BITS=slot_bits):
        coded = cells.encode(column)
    assert coded.decoded().equals(pc.utf8_trim_whitespace(column).combine_chunks())
    assert len(coded.texts) <= len(set(ids))
