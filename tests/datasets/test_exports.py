"""Generated files in the layouts that shops, trackers and rating sites export."""

import pytest

from cf4cf_cli.errors import InputError

EVENTS = (
    "user_id,product_id,event_type / a,x,view / a,x,Purchase / a,y,remove_from_cart / b,y,cart / b,x,view"
)
SHOPIFY = "Name,Email,Lineitem quantity,Lineitem name,Lineitem sku / #1,a,1,Tea,{} / #2,b,2,Jam,{}"


def test_removals_are_not_taken_for_interest(read, pairs):
    reading = read(EVENTS)
    assert pairs(reading) == {("a", "x"): 2, ("b", "y"): 1, ("b", "x"): 1}
    assert reading.dropped == {"'remove_from_cart' in 'event_type'": 1}


@pytest.mark.parametrize(
    ("columns", "good", "bad"),
    [
        ("action", "like", "dislike"),
        ("clicked", "yes", "no"),
        ("qty,Type", "1,Sale", "1,Return"),
        ("qty,Order Status", "1,Completed", "1,Cancelled"),
    ],
)
def test_other_rows_that_take_something_back(read, pairs, columns, good, bad):
    assert pairs(read(f"user,item,{columns} / a,x,{good} / a,y,{bad}")) == {("a", "x"): 1}


def test_the_rating_of_a_returned_item_counts(read):
    assert len(read("user,item,rating,status / a,x,5,kept / a,y,2,returned").events) == 2


def test_only_some_event_types(read, pairs):
    reading = read(EVENTS, only="Event Type=purchase, cart")
    assert (pairs(reading), sum(reading.dropped.values())) == ({("a", "x"): 1, ("b", "y"): 1}, 3)
    assert pairs(read(EVENTS, only="user_id=b")) == {("b", "x"): 1, ("b", "y"): 1}
    with pytest.raises(InputError, match=r"no 'purchse' in 'event_type'.*did you mean"):
        read(EVENTS, only="event_type=purchse")
    with pytest.raises(ValueError, match="a column and its values"):
        read(EVENTS, only="purchase")


@pytest.mark.parametrize(
    ("title", "name", "rows", "is_kept"),
    [
        ("customer_id", "0", 30, False),
        ("user_id", "0", 30, True),
        ("user_id", "NULL", 30, False),
        ("user_id", "NULL", 3, True),
        ("customer", "Guest", 1, False),
    ],
)
def test_guests_do_not_become_one_busy_user(read, title, name, rows, is_kept):
    lines = [f"{title},sku", "7,x", "8,y", *(f"{name},i{n}" for n in range(rows))]
    reading = read("\n".join(lines))
    assert (name in reading.user_ids.to_pylist()) == is_kept
    assert sum(reading.dropped.values()) == (0 if is_kept else rows)


def test_a_shop_without_skus_is_read_by_name(read):
    assert read(SHOPIFY.format("T", "J")).item_ids.to_pylist() == ["J", "T"]
    assert read(SHOPIFY.format("", "")).item_ids.to_pylist() == ["Jam", "Tea"]


@pytest.mark.parametrize(
    "text", [SHOPIFY.format("T", ""), "Email,Item #,Item Name / a,1,Tea / a,2,Egg / b,1,Jam"]
)
def test_an_id_that_tells_few_items_apart_is_doubted(read, text):
    with pytest.raises(InputError, match=r"(?i)holds the items \(.* or '\w+ name'"):
        read(text)


def test_only_the_bought_quantity_is_a_count(read):
    assert read("user,sku,qty_refunded,qty_ordered / a,x,0,1 / b,y,1,2").value_range == (1, 2)
    with pytest.raises(InputError, match="--value-column"):
        read("user,sku,stock_quantity / a,x,100 / b,y,0")


def test_ids_that_a_spreadsheet_has_rounded(read):
    text = "customer,sku / a,5.01E+12 / b,5.01E+12 / b,T1"
    with pytest.raises(InputError, match="rounded the ids in 'sku'"):
        read(text)
    assert read(text, item_column="sku").events.n_items == 2


@pytest.mark.parametrize(
    "text",
    [
        "Title,Year,Rating / Up,2009,4.5 / Her,2013,3",
        "Year,Title,Rating / 2009,Up,4.5 / 2013,Her,3",
        "Title,Author,My Rating / Emma,Austen,4 / Kim,Kipling,3",
        "Book Id,Title,ISBN,My Rating / 1,Emma,01,4 / 2,Kim,02,0",
    ],
)
def test_one_persons_export_has_no_users(read, text):
    with pytest.raises(InputError, match="one person's own export"):
        read(text)


def test_a_zero_among_stars_is_a_rating_and_is_pointed_out(read):
    reading = read("user,book,rating / a,x,0 / a,y,5 / b,x,3")
    assert len(reading.events) == 3 and "--missing" in reading.feedback_reason


def test_a_header_of_unknown_words_is_never_a_row(read):
    rows = " / ann,tea / bob,jam / ann,jam"
    assert len(read("who,what" + rows, user_column="who").events) == len(read(rows).events) == 3
    with pytest.raises(InputError, match="--header or --no-header"):
        read("fan,drink" + rows)
    assert len(read("fan,drink" + rows, header=False).events) == 4
    assert len(read("fan,drink" + rows, header=True, user_column=1).events) == 3


def test_targets_are_marked_and_all_rows_stay(read):
    log = "user,item,event / a,x,view / a,y,Purchase / b,x,cart / b,z,view"
    for target, wanted in {"event=purchase": [0, 1, 0, 0], "event!=view": [0, 1, 1, 0]}.items():
        reading = read(log, target=target)
        assert reading.events.is_target.tolist() == wanted
        assert f"targets: {sum(wanted)} of 4 rows; only they count as hits" in reading.describe()
    with pytest.raises(InputError, match=r"no 'purchse'.*--target.*did you mean 'Purchase'"):
        read(log, target="event=purchse")
