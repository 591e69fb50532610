"""Generated files in the layouts that shops, trackers and rating sites export."""

import pytest

from cf4cf_cli.datasets.reading import ReadOptions, read_files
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
        ("qty,state", "1,complete", "1,Canceled by customer"),
        ("qty,Type", "1,Sale", "1,Return"),
        ("qty,Order Status", "1,Completed", "1,Cancelled"),
        ("qty,outcome", "1,sent", "1,cancelled"),
        ("qty,cancelled", "1,No", "1,Yes"),
        ("qty,refunded", "1,no", "1,yes"),
    ],
)
def test_other_rows_that_take_something_back(read, pairs, columns, good, bad):
    assert pairs(read(f"user,item,{columns} / a,x,{good} / a,y,{bad}")) == {("a", "x"): 1}


@pytest.mark.parametrize(("title", "no", "yes"), [("is_returned", "0", "1"), ("Returned", "", "Yes")])
def test_a_flag_of_returns_is_pointed_out_with_the_option_that_heeds_it(read, pairs, title, no, yes):
    log = f"user,item,qty,{title} / a,x,1,{no} / a,y,2,{yes}"
    reading = read(log)
    assert reading.rows == 2 and reading.notes[-1].endswith(f"--only (config: only) to '{title}!={yes}'")
    heeded = read(log, only=f"{title}!={yes}")
    assert pairs(heeded) == {("a", "x"): 1} and not heeded.warnings
    assert not read(log.replace("qty", "rating")).warnings


def test_a_flag_of_returns_is_never_offered_as_the_values(read):
    reading = read("user,item,is_returned / a,x,0 / a,y,1")
    assert reading.events.feedback == "events" and "'is_returned!=1'" in reading.warnings[-1]


def test_a_flag_that_marks_every_row_is_not_pointed_out(read):
    assert not read("user,item,returned / a,x,yes / a,y,yes").warnings


def test_a_lone_row_whose_user_is_named_like_a_column_is_no_header(read, pairs):
    assert pairs(read("visitor,milk")) == {("visitor", "milk"): 1}


def test_a_cancelled_account_keeps_its_orders(read):
    assert read("user,item,account_status / a,x,open / b,y,cancelled").rows == 2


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
        ("user_id", "-1", 1, False),
        ("user_id", "99999", 30, False),
        ("user_id", "anonymous", 1, False),
        ("user_id", "00000000-0000-0000-0000-000000000000", 1, False),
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


def test_a_line_without_a_sku_goes_by_its_name(read):
    text = SHOPIFY.format("1.0", "2.0") + " / #3,b,1,Egg,3.0 / #3,b,1,Gift box,"
    assert read(text).item_ids.to_pylist() == ["1", "2", "3", "Gift box"]
    assert read(text, item_column="Lineitem sku").dropped == {"no item": 1}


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
    for options in ({}, {"item_column": "sku"}):
        with pytest.raises(InputError, match="2 rows with an id in 'sku' that a spreadsheet has rounded"):
            read(text, **options)
    late = "User-ID;ISBN;Book-Rating / " + "1;0101;4 / " * 2000 + "2;9,78207E+12;3"
    with pytest.raises(InputError, match=r"1 row .* line 2002: '9,78207E\+12'.*--drop-bad-rows"):
        read(late)
    assert read(late, drop_bad_rows=True).item_ids.to_pylist() == ["0101"]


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


def test_an_excluded_value_is_excluded(read, pairs):
    log = "user,item,Country,status / a,x,UK,paid / b,y,France,paid / c,y,Spain,cancelled"
    assert (
        pairs(read(log, only="Country!=UK"))
        == pairs(read(log, only="country != uk,Spain"))
        == {("b", "y"): 1}
    )
    assert pairs(read(log, only="status=cancelled")) == {("c", "y"): 1}
    for comparison in ("Country>=UK", "Country<>UK", "Country~=UK", "!=UK"):
        with pytest.raises(ValueError, match="a column and its values"):
            read(log, only=comparison)


def test_a_value_to_look_for_may_be_in_only_one_of_the_files(tmp_path):
    (tmp_path / "1").write_text("user,item,event\na,x,view\n")
    (tmp_path / "2").write_text("user,item,event\na,y,purchase\n")
    reading = read_files([tmp_path / "1", tmp_path / "2"], ReadOptions(target="event=purchase"))
    assert reading.events.is_target.tolist() == [False, True]


@pytest.mark.parametrize(
    ("column", "paid", "cancelled"),
    [("Financial Status", "paid", "voided"), ("Cancelled at", "", "2024-01-02"), ("is_canceled", "0", "1")],
)
def test_a_cancelled_order_loses_all_its_lines(read, pairs, column, paid, cancelled):
    notes = '"Full name: A B\n' + "Gift wrap: no thank you\n" * 9 + '"'
    lines = [f"Name,Email,{column},Lineitem quantity,Lineitem sku,Notes"]
    for order, status in enumerate([paid, cancelled, paid]):
        lines += [f"#{order},c{order},{status},1,x,{notes}", f"#{order},c{order},,2,y,"]
    reading = read("\n".join(lines))
    assert pairs(reading) == {("c0", "x"): 1, ("c0", "y"): 2, ("c2", "x"): 1, ("c2", "y"): 2}
    assert sum(reading.dropped.values()) == 2


def test_a_cancelled_line_leaves_the_rest_of_its_order(read, pairs):
    log = "order_id,user,item,cancelled / 1,a,x,yes / 1,a,y, / 2,b,x, / 2,b,y,yes"
    assert set(pairs(read(log))) == {("a", "y"), ("b", "x")}


def test_a_person_goes_before_a_container(read):
    rows = "".join(f" / {n // 6},{n // 2},{n % 5},{n % 3}" for n in range(24))
    assert read("household_id,basket_id,product_id,aisle_id" + rows).events.n_users == 4
    with pytest.raises(InputError, match=r"users \('card' or 'basket_id'"):
        read("card,basket_id,product_id,aisle_id" + rows)
    assert read("card,basket_id,product_id,aisle_id" + rows, user_column="card").events.n_users == 4
    assert read("year,session_id,product_id,aisle_id" + rows).events.n_users == 12


@pytest.mark.parametrize(
    "header", ["user_id_num,item_id_num", "hashed_user_id,dim_product_key", "userIdHash,item_index"]
)
def test_ids_under_longer_names(read, pairs, header):
    assert pairs(read(f"pageviews,{header} / 3,a,x / 1,b,y")) == {("a", "x"): 3, ("b", "y"): 1}


def tastings(header, rows=60):
    """The columns are a row's number, a user, one of 17 things, a year and a rating."""
    lines = (f"{n},{n % 13},{100 + n % 17},{1990 + n % 25},{n % 5 + 1}" for n in range(rows))
    return " / ".join([header, *lines])


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("RatingID,UserID,WineID,Vintage,Rating", 60),
        ("RatingID,UserID,WineID,Vintage,Rating", 2),
        ("tasting_no,user,wine_id,harvest,stars", 60),
        ("order_id,user,wineid,price,stars", 2),
    ],
)
def test_the_only_id_that_is_left_is_the_item(read, header, rows):
    assert read(tastings(header, rows)).files[0].columns["item"] == repr(header.split(",")[2])


@pytest.mark.parametrize(
    "header",
    [
        "RatingID,UserID,WineID,ShopID,Rating",
        "RatingID,UserID,wine,ShopID,Rating",
        "RatingID,UserID,category_id,Vintage,Rating",
        "RatingID,UserID,order_id,Vintage,Rating",
        "RatingID,UserID,account_id,Vintage,Rating",
        "RatingID,UserID,paid,Vintage,Rating",
        "wine,UserID,ShopID,Vintage,Rating",
        "RatingID,UserID,store_id,category,Rating",
    ],
)
def test_an_id_is_not_the_item_if_it_has_a_rival_or_is_of_something_else(read, header):
    with pytest.raises(InputError, match="which column holds the items; set --item-column"):
        read(tastings(header))


def test_a_flag_is_no_rival_of_the_only_id_but_sorted_items_are(read):
    def log(kinds):
        return "UserID,ShopID,kind / " + " / ".join(
            f"{n % 13},{n % 17},k{n * kinds // 3000}" for n in range(3000)
        )

    assert read(log(2)).files[0].columns["item"] == "'ShopID'"
    with pytest.raises(InputError, match="which column holds the items"):
        read(log(3))


def test_the_text_of_a_review_is_not_taken_for_the_item(read, pairs):
    header = "listing_id,id,reviewer_id,comments"
    with pytest.raises(InputError, match=r"the items \('comments' or 'listing_id'\?\); set --item-column"):
        read(f"{header} / 7,1,a,Great place / 8,2,b,Too loud")
    assert pairs(read("thread_id,user,comment / 7,a,c1")) == {("a", "c1"): 1}


def test_items_that_first_repeat_late_are_not_taken_for_the_rows_numbers(read):
    rows = " / ".join(f"{n % 1500},{n % 13},{n % 17}" for n in range(2000))
    with pytest.raises(InputError, match="which column holds the items"):
        read("WineID,UserID,ShopID / " + rows)


@pytest.mark.parametrize("saved", ["12.0", "12.00", '"12,0"', "1.200000000000000000e+01"])
def test_whole_ids_that_were_saved_as_floats(tmp_path, pairs, saved):
    (tmp_path / "1").write_text("user,item\n12,1.0\n007,1.5\n")
    (tmp_path / "2").write_text(f"user,item\n{saved},1.5\nnan,1.0\n")
    reading = read_files([tmp_path / "1", tmp_path / "2"])
    assert set(pairs(reading)) == {("12", "1.0"), ("007", "1.5"), ("12", "1.5")}


def test_one_id_for_all_guests_is_caught(read):
    def log(guest):
        return "user,item / " + " / ".join(f"{n + 1 if n < 40 else guest},{n % 9}" for n in range(100))

    assert read(log(0)).dropped == {"'0' in place of the user": 60}
    assert "'till' has 60% of the rows" in read(log("till")).notes[-1]
    assert read(log("walk-in"), only="user!=walk-in").rows == 40


@pytest.mark.parametrize("kinds", [("view", "purchase"), ("ansehen", "kaufen")])
def test_types_of_events_never_become_the_items(read, kinds):
    log = " / ".join(f"u{n % 7},{kinds[n % 2]},Gadget {n % 30}" for n in range(60))
    assert read(log, item_column=3).events.shape == (7, 30, 60)
    if kinds[0] == "view":
        assert read(log).events.shape == (7, 30, 60)
    with pytest.raises(InputError, match="--item-column"):
        read(log, **{"item_column": 2, "value_column": "none"} if kinds[0] == "view" else {})


def test_an_implausible_reading_is_refused_whatever_options_led_to_it(read):
    rows = " / ".join(f"{n},{n % 13},{n % 17},{n % 5 + 1}" for n in range(60))
    with pytest.raises(InputError, match="items in 'stars' are 1, 2, 3, 4, 5"):
        read("line,user,item,stars / " + rows, item_column="stars", value_column="none")
    with pytest.raises(InputError, match="no id in 'line' repeats"):
        read("line,user,item,stars / " + rows, user_column="line")
    with pytest.raises(InputError, match="no id in column 1 repeats"):
        read(" / ".join(f"{n},{n % 13},{n % 17}" for n in range(60)))


@pytest.mark.parametrize("layout", ["user,item / {0},{2}", "user,item,rating / {0},{2},{1}"])
def test_stars_under_the_heading_item_are_refused_until_the_column_is_chosen(read, layout):
    header, row = layout.split(" / ")
    text = " / ".join([header, *(row.format(n % 13, n % 17, n % 5 + 1) for n in range(60))])
    with pytest.raises(InputError, match=r"items in 'item' are 1, 2, 3, 4, 5.*--item-column"):
        read(text)
    assert read(text, item_column="item").events.n_items == 5


def test_a_third_column_of_ids_is_not_just_offered_as_values(read):
    text = " / ".join(f"o{n // 2},u{n // 4},i{n % 17}" for n in range(60))
    with pytest.raises(InputError, match=r"ids are there, set --user-column.*--item-column"):
        read(text)
    assert read(text, user_column=2, item_column=3, value_column="none").events.shape == (15, 17, 60)


def test_orders_without_a_header_are_not_taken_for_users(read):
    text = " / ".join(f"{n // 3},{n // 3 % 20},{n * 7 % 60 + 1}" for n in range(120))
    with pytest.raises(InputError, match=r"column 1 goes with only one in column 2.*--user-column"):
        read(text)
    assert read(text, user_column=2, item_column=3, value_column="none").events.shape[:2] == (20, 60)
    assert read(text + " / 0,1,5").events.shape[:2] == (40, 20)


def test_ten_stars_without_a_header_are_not_items(read):
    with pytest.raises(InputError, match="like ratings"):
        read(" / ".join(f"{n % 13},{n % 10 + 1}" for n in range(60)))
    with pytest.raises(InputError, match="like ratings"):
        read(" / ".join(f"{n % 13},{n},{n % 8 + 2}" for n in range(60)), item_column=3, value_column="none")
    assert read(" / ".join(f"{n % 13},{n % 10 + 1},{n % 3 + 2}" for n in range(60))).events.n_items == 10


def test_users_with_one_item_each_are_read_with_a_warning(read):
    reading = read("user,item / " + " / ".join(f"{n},{n % 7 + 1}" for n in range(60)))
    assert reading.events.shape == (60, 7, 60) and "occurs twice" in reading.notes[-1]


@pytest.mark.parametrize(
    "text",
    [
        " / ".join(f"u{n % 9},Up{', up' * (n % 3 == 0)},4" for n in range(60)),
        "user,item,rating / " + " / ".join(f"u{n},x,{'good' if n % 3 else 4}" for n in range(60)),
    ],
)
def test_dropping_is_not_advised_where_many_rows_are_bad(read, text):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert "--drop-bad-rows" not in str(refusal.value)


def test_times_and_self_loops_can_be_filtered(read, pairs):
    log = "1,2,2024-01-01 / 2,2,2024-01-02 / 2,1,2024-01-02"
    assert pairs(read(log, since="2024-01-02", drop_self_loops=True)) == {("2", "1"): 1}
