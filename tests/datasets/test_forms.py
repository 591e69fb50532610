"""One generated log in the forms that the field uses, and the side files that go with it."""

import io
import json
import shutil
import uuid
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse

from cf4cf_cli.datasets.reading import find_id_column, normalize_ids, read_files, read_frame, read_table
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset, local_files
from cf4cf_cli.errors import InputError

RNG = np.random.default_rng(0)
LISTS = {user: RNG.choice(25, user % 6 + 1, replace=False).tolist() for user in range(30)}
PAIRS = [(user, item) for user, items in LISTS.items() for item in items]
TEXTS = {(str(user), str(item)) for user, item in PAIRS}
MATRIX = scipy.sparse.coo_array(([item % 5 + 1 for _, item in PAIRS], tuple(zip(*PAIRS, strict=True))))
FRAME = pd.DataFrame({"user": list(LISTS), "items": list(LISTS.values())})


def lines(header, layout, mark):
    return "\n".join([header, *(layout.format(user, mark.join(map(str, it))) for user, it in LISTS.items())])


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


FORMS = {
    "pipes": lines("customerId,products", "{},{}", "|"),
    "pipes without a header": lines("", "{},{}", "|"),
    "semicolons": lines("user,item,date", "{},{},2024-01-01", "; "),
    "commas": lines("user,basket", '{},"{}"', ","),
    "commas after a tab": lines("", "{}\t{}", ","),
    "spaces": lines("user_id:token\titem_id_list:token_seq", "{}\t{}", " "),
    "Python lists": lines("user,item_ids", "{},\"['{}']\"", "', '"),
    "tuples": lines("user,items", '{},"({},)"', ", "),
    "slashes": lines("user,items", "{},{}", "/"),
    "numpy arrays": lines("user,item", "{},[{}]", " "),
    "plus signs": lines("user,items", "{},{}", " + "),
    "line breaks": lines("user,item", '{},"{}"', "\n"),
    "R vectors": lines("user,item", '{},"c({})"', ", "),
    "numpy scalars": lines("user,item", '{},"[np.int64({})]"', "), np.int64("),
    "one bare id among lists": lines("user,item", "{},[{}]", " ").replace(
        f"[{LISTS[6][0]}]", f"{LISTS[6][0]}"
    ),
    "adjacency": lines("", "{} {}", " ") + "\n99\n",
    "adjacency with a tab": lines("", "{}\t{}", " "),
    "adjacency with commas": lines("", "{},{}", ","),
    "adjacency with a header": lines("user,items", "{},{}", ","),
    "JSON": "\n".join(json.dumps({"user": user, "items": it, "tags": [1]}) for user, it in LISTS.items()),
    "parquet": FRAME.to_parquet(),
    "features in the last column": "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
    + "".join(f"{user},{item},{36.0 * n},0,-0.5,1.25,0.1\n" for n, (user, item) in enumerate(PAIRS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pairs(read, pairs, form):
    assert pairs(read(FORMS[form])) == dict.fromkeys(TEXTS, 1)


@pytest.mark.parametrize(
    ("form", "rows"),
    [
        ("pipes", "\n98,nan\n99,None"),
        ("tuples", '\n98,nan\n99,"(nan, None)"' * 9),
        ("JSON", '\n{"user": 98, "items": NaN}\n{"user": 99, "items": [NaN, null]}'),
    ],
)
def test_a_gap_in_a_column_of_lists_is_no_item(read, pairs, form, rows):
    assert set(pairs(read(FORMS[form] + rows))) == TEXTS


def test_gaps_in_a_frames_lists_are_no_items(pairs):
    gaps = pd.DataFrame({"user": [98, 99], "items": [np.nan, [np.nan, pd.NA]]})
    assert set(pairs(read_frame(pd.concat([FRAME, gaps])))) == TEXTS


@pytest.mark.parametrize("pad", [lambda it, zeros: it + zeros, lambda it, zeros: zeros + it])
def test_zeros_that_pad_lists_are_no_item(pad):
    lists = [list(range(20 + user, 21 + user + user % 4)) for user in range(12)]
    padded = pd.DataFrame({"user": range(12), "items": [pad(it, [0] * (4 - len(it))) for it in lists]})
    assert read_frame(padded).rows == sum(map(len, lists))
    with_item_0 = padded.assign(items=[[20 + user, 0, 40] for user in range(12)])
    assert read_frame(with_item_0).rows == 36


def test_a_frame_of_lists(pairs):
    reading = read_frame(FRAME)
    assert set(pairs(reading)) == TEXTS and sorted(reading.frame_users) == list(LISTS)


@pytest.mark.parametrize(
    "name",
    [
        "shirt|red|{}",
        "Matrix {}, The",
        "Red Shirt {}",
        "auth0|{}",
        "[REC] {}",
        "{{AB-{}}}",
        "Tea; {} g",
        "{0}-{0}",
    ],
)
def test_names_with_a_separator_in_them_stay_whole(read, name):
    reading = read("user,item\n" + "\n".join(f'{user},"{name.format(item)}"' for user, item in PAIRS))
    assert set(reading.item_ids.to_pylist()) == {name.format(item) for _, item in PAIRS}


def test_what_may_be_a_list_or_one_id_needs_the_option(read):
    text = "user,item\n" + "\n".join(f"{user},{item}|{(item + 1) % 25}" for user, item in PAIRS)
    with pytest.raises(InputError, match=r"one item or a list; set --item-separator"):
        read(text)
    assert read(text, item_separator="|").rows == 2 * read(text, item_separator="none").rows == 2 * len(PAIRS)


@pytest.mark.parametrize("mark", [" ", "/", " & ", ":", "-", "~", " -> ", "、"])
def test_cells_that_never_repeat_while_their_words_do_are_not_taken_for_items(read, mark):
    rng, words = np.random.default_rng(1), [a + b for a in "bcdfghjk" for b in "aeiou"]
    baskets = [rng.choice(words, user % 5 + 2, replace=False) for user in range(50)]
    text = "user,item\n" + "\n".join(f"{user},{mark.join(it)}" for user, it in enumerate(baskets))
    with pytest.raises(InputError, match="one item or a list") as error:
        read(text)
    advised = str(error.value).split("'")[3]
    reading = read(text, item_separator=advised)
    assert reading.rows == sum(map(len, baskets)) and set(reading.item_ids.to_pylist()) <= set(words)


def test_a_few_lists_among_single_items_are_split(read):
    text = "user,item\n" + "".join(f"{n % 7},{n % 90}\n" for n in range(200)) + "1,3|4\n2,5|6\n3,7|8"
    assert read(text).events.n_items == 90


def test_lists_that_numpy_cut_short_are_refused(read):
    with pytest.raises(InputError, match="cut short"):
        read(FORMS["numpy arrays"] + "\n99,[1 2 3 ... 7 8 9]")


def test_ids_too_long_for_single_precision_are_refused(read):
    with pytest.raises(InputError, match="rounded"):
        read(parquet(user=pa.array([1e8 + 1, 1e8 + 2], pa.float32()), item=["x", "y"]))


@pytest.mark.parametrize("element", ["({}, 3)", "{{'sku': {}, 'qty': 1}}"])
def test_lists_of_pairs_or_objects_are_refused(read, element):
    rows = (f'{user},"[{", ".join(map(element.format, it))}]"' for user, it in LISTS.items())
    with pytest.raises(InputError, match="split inside brackets"):
        read("\n".join(["user,items", *rows]))


def test_regular_pipes_in_a_late_cell_are_not_the_separator(read, pairs):
    text = "\n".join(f"{user},{item},A|B|C|D|E" for user, item in PAIRS)
    assert set(pairs(read(text, value_column="none"))) == TEXTS


@pytest.mark.parametrize("stamp", ["202311011230", "20231101123000"])
def test_times_written_as_digits(read, stamp):
    times = read(f"user,item,timestamp / a,x,{stamp} / b,y,{stamp}").events.times
    assert set(times.astype("datetime64[us]").tolist()) == {datetime(2023, 11, 1, 12, 30)}


@pytest.mark.parametrize(
    "row",
    ["#REF!,1,paid", "1,#N/A,paid", "?,1,paid", "Walk-in,1,paid", "[deleted],1,paid", "99,1,Payment failed"],
)
def test_rows_of_nobody_and_failed_orders_are_left_out(read, pairs, row):
    rows = ["customer,item,status", *(f"{user},{item},paid" for user, item in PAIRS), *[row] * 20]
    assert set(pairs(read("\n".join(rows)))) == TEXTS


def test_a_value_with_a_comma_is_quoted_in_a_filter(read, pairs):
    text = 'user,item,country / a,x,"Korea, South" / b,y,UK / c,z,Peru'
    assert set(pairs(read(text, only='country!="Korea, South", UK'))) == {("c", "z")}


def test_nul_bytes_in_an_unused_column_and_in_unmarked_utf16(read, pairs):
    assert set(pairs(read("user,item,note / a,x,ok\0\0 / b,y,\0"))) == {("a", "x"), ("b", "y")}
    content = "Иван1,чай\nИван2,мёд".encode("utf-16-le")
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert set(pairs(read(content, encoding="utf-16-le"))) == {("Иван1", "чай"), ("Иван2", "мёд")}


def test_a_nul_byte_does_not_stop_the_choice_between_separators(read, pairs):
    assert set(pairs(read('user\titem\tnote / a\tx\t"ok" / b\ty\tso\0so'))) == {("a", "x"), ("b", "y")}


def test_an_unquoted_name_alone_in_its_list_stays_whole(read):
    reading = read('user,items / a,"[red tea, jam]" / b,[red tea]')
    assert reading.item_ids.to_pylist() == ["jam", "red tea"]
    with pytest.raises(InputError, match="items with values"):
        read('user,items / a,"2 x tea, 1 x jam" / b,1 x jam / c,2 x tea')


def test_advice_for_lines_that_mostly_have_one_item(read):
    with pytest.raises(InputError, match="--adjacency"):
        read("\n".join(f"{user} 7" + " 8 9" * (user < 2) for user in range(30)))


def test_no_values_do_not_make_a_few_labels_the_items(read):
    text = "\n".join(f"{user},{['detail', 'atc'][item % 2]},{item}" for user, item in PAIRS)
    with pytest.raises(InputError, match="--item-column"):
        read(text, value_column="none")


@pytest.mark.parametrize(("title", "mark"), [("cancel_reason", "fraud"), ("Delivery status", "Returned")])
def test_other_columns_that_undo_an_order(read, pairs, title, mark):
    assert set(pairs(read(f"user,item,{title} / a,x, / b,y,{mark}"))) == {("a", "x")}


def test_ten_stars_are_not_items(read):
    text = "user,item,rating\n" + "\n".join(f"{user},{item},{item % 10 + 1}" for user, item in PAIRS)
    with pytest.raises(InputError, match="like ratings"):
        read(text, item_column="rating", value_column="none")


@pytest.mark.parametrize("columns", [["item"], ["user", "item"]])
def test_folders_named_by_user(tmp_path, pairs, columns):
    for user in ("007", "7"):
        (folder := tmp_path / f"user={user}").mkdir()
        pd.DataFrame({"user": [user], "item": ["x"]})[columns].to_parquet(folder / "part-0.parquet")
    (tmp_path / "README.md").write_text("Generated data.")
    assert set(pairs(read_files([tmp_path]))) == {("007", "x"), ("7", "x")}
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        read_files([tmp_path])


def test_lines_of_words_need_the_option(read):
    text = "ann,tea,jam / bob,tea / cy,egg,jam,tea / di,a,b,c,d"
    with pytest.raises(InputError, match="--adjacency"):
        read(text)
    assert read(text, adjacency=True).events.shape == (4, 7, 10)
    with pytest.raises(InputError, match="every line needs a user"):  # baskets, whose first item is no user
        read("tea,jam / tea,egg,jam / egg,a,b,c / tea,a,b,c,d")


@pytest.mark.parametrize("options", [{}, {"drop_bad_rows": True}])
def test_forms_that_are_not_read_are_named(read, options):
    with pytest.raises(InputError, match="Netflix"):
        read("1: / 90,3,2024-01-08 / 91,4,2024-01-13 / 2: / 90,5,2024-02-01", **options)
    with pytest.raises(InputError, match=r"blocks below ids such as '1\|2'"):
        read("1|2 / 90\t30 / 91\t40 / 2|1 / 90\t50", **options)
    with pytest.raises(InputError, match="lists items with values"):
        read("1 7:4 8:5 / 2 7:3", adjacency=True, **options)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "mtx"])
def test_sparse_matrices(read, pairs, kind):
    first, buffer = int(kind == "mtx"), io.BytesIO()
    scipy.io.mmwrite(buffer, MATRIX) if first else scipy.sparse.save_npz(buffer, MATRIX.asformat(kind))
    assert pairs(read(buffer.getvalue())) == {(str(u + first), str(i + first)): i % 5 + 1 for u, i in PAIRS}
    assert read(buffer.getvalue(), user_column=2, item_column=1).events.n_items == len(LISTS)


def test_the_zeros_that_pad_a_block_matrix_are_no_ratings(read, pairs):
    scipy.sparse.save_npz(buffer := io.BytesIO(), MATRIX.tobsr((5, 5)))
    assert set(pairs(read(buffer.getvalue()))) == TEXTS


def test_other_matrix_market_files(read, pairs):
    text = "%%MatrixMarket matrix coordinate {} / % a, b / 9 9 2 / 1 2 / 3 1"
    assert set(pairs(read(text.format("pattern general")))) == {("1", "2"), ("3", "1")}
    with pytest.raises(InputError, match="not of the form"):
        read(text.format("pattern symmetric"))
    with pytest.raises(InputError, match="ends after 2 of 3 entries"):
        read(text.format("pattern general").replace("9 9 2", "9 9 3"))


def test_a_folder_of_parquet_parts(tmp_path, pairs):
    frame, folder = pd.DataFrame(PAIRS, columns=["user", "item"]), tmp_path / "log"
    for part in range(3):
        (day := folder / f"date=2024-01-0{part + 1}").mkdir(parents=True)
        frame[part::3].to_parquet(day / f"part-0000{part}.snappy.parquet", index=False)
        (day / f".part-0000{part}.crc").write_text("sum")
    (folder / "_SUCCESS").touch()
    reading = read_files([folder])
    assert set(pairs(reading)) == TEXTS and len(set(reading.events.times)) == 3
    spec = DatasetSpec(path=folder)
    assert len(local_files(spec, tmp_path)) == 3 and load_dataset(spec, tmp_path).events.shape[2] == len(
        PAIRS
    )
    with pytest.raises(InputError, match="several parts; unpack it"):
        read_files([shutil.make_archive(folder, "zip", folder)])


@pytest.mark.parametrize(
    ("ids", "texts"),
    [
        (
            pa.array([uuid.UUID(int=n).bytes for n in (1, 2)], pa.uuid()),
            [str(uuid.UUID(int=n)) for n in (1, 2)],
        ),
        (pa.array([b"\x00\xff", b"\x01\xfe"]), ["00ff", "01fe"]),
        (pa.array([b" ", b"  "]), ["20", "2020"]),
        (pa.array([b" a", b"a "]), ["2061", "6120"]),
        (pa.array([b"ann", b"bob"]), ["ann", "bob"]),
        (pa.array([1, 2]).cast(pa.decimal128(24, 2)), ["1", "2"]),
    ],
)
def test_parquet_with_odd_types(read, pairs, ids, texts):
    odd = pa.array([2**62, -(2**62)], pa.timestamp("us"))
    ratings = pa.array(np.array([4.5, 0.1], np.float16))
    content = parquet(user=ids, item=["x", "y"], rating=ratings, seen=odd, old=[datetime.min, datetime.max])
    assert pairs(read(content)) == {(texts[0], "x"): 4.5, (texts[1], "y"): 0.1}


def test_a_wide_matrix_has_no_limit_of_columns(read):
    assert read("4,0," * 2000 + "5\n" + "0,0," * 2000 + "3", wide=True, missing=0).events.shape == (
        2,
        2001,
        2002,
    )


@pytest.mark.parametrize(
    ("text", "header", "rows"),
    [
        ("7\n8\n\n9\n", [""], [["7", "8", "9"]]),
        ("user_id\n7\n", ["user_id"], [["7"]]),
        ("sku\ntea\n", ["sku"], [["tea"]]),
        ("Gadget 25\nGadget 3\n", [""], [["Gadget 25", "Gadget 3"]]),
        ("Up\nThe Big Sleep\nFly, The\nBig Fish", [""], [["Up", "The Big Sleep", "Fly, The", "Big Fish"]]),
        ("ann tea 1\nann jam 2", [""] * 3, [["ann", "ann"], ["tea", "jam"], ["1", "2"]]),
        ("Lists\nsku;title\n x ;Tea, green\n;\n", ["sku", "title"], [["x"], ["Tea, green"]]),
        ('{"item": 1}\n{"item": "x"}', ["item"], [["1", "x"]]),
    ],
)
def test_side_files(tmp_path, text, header, rows):
    (tmp_path / "side").write_text(text, encoding="utf-16")
    table = read_table(tmp_path / "side")
    assert (table.column_names, [column.to_pylist() for column in table.columns]) == (header, rows)


def test_side_files_meet_the_readers_names_and_ids(read):
    table = pa.table({"rank": ["1", "2"], "Product ID": ["Zoe\u0308", " x"], "customer": ["12.0", "7.0"]})
    reading = read("user,item / 12,Zo\u00eb / 7,x")
    for role, ids in (("user", reading.user_ids), ("item", reading.item_ids)):
        assert normalize_ids(table.column(find_id_column(table, role))).to_pylist() == ids.to_pylist()
    assert find_id_column(table.select([0]), "user") is None
    with pytest.raises(InputError, match="may hold the items"):
        find_id_column(table.append_column("item_id", table[0]), "item")


@pytest.mark.parametrize("dtype", ["int16", "Int64", "float64", "category", "str", "object"])
def test_a_frames_ids_come_back_in_their_own_type(dtype):
    frame = pd.DataFrame(PAIRS, columns=["user", "item"]).astype(dtype)
    reading = read_frame(frame)
    back = pd.DataFrame(
        {"user": reading.frame_users[reading.events.users], "item": reading.frame_items[reading.events.items]}
    )
    assert back.dtypes.equals(frame.dtypes)
    assert sorted(back.itertuples(index=False)) == sorted(frame.itertuples(index=False))
