"""`fit`, `predict` and `inspect`, as a shop uses them."""

import io
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cf4cf_cli
from cf4cf_cli.execution import worker
from cf4cf_cli.serving import fitting
from tests.helpers import with_this_package

OWN = """
import numpy as np

class Unsaved:
    def fit(self, train, seed):
        self.scores = -train.item_counts
    def score_users(self, users):
        return np.tile(self.scores, (len(users), 1))

class Rare(Unsaved):
    def to_arrays(self):
        return {"scores": self.scores}
    @classmethod
    def from_arrays(cls, arrays):
        model = cls()
        model.scores = arrays["scores"]
        return model
"""
# Three fits stay for minutes: in a kernel, in LAPACK, and in a call that holds the interpreter's lock.
STUCK = """
import pathlib
import numpy as np
from cf4cf_cli.algorithms.adapters.surprise_algorithms import BaselineOnly
from cf4cf_cli.algorithms.ranking.popularity import MostPopular
from cf4cf_cli.algorithms.ranking.ease import EASE
from cf4cf_cli.algorithms.ranking.inversion import invert
from cf4cf_cli.cli.main import main
from cf4cf_cli.jit import kernel

@kernel
def spin(steps):
    total = 0.0
    for step in range(steps):
        total = np.sin(total + step)
    return total

def stuck_in(work):
    def fit(self, train, seed):
        work(1)
        pathlib.Path("started").touch()
        work(10**11)
    return fit

def keep_inverting(steps):
    matrix = np.eye(2000, dtype=np.float32)
    for _ in range(steps):
        invert(matrix, 0)

EASE.fit = stuck_in(keep_inverting)
MostPopular.fit, BaselineOnly.fit = stuck_in(spin), stuck_in(lambda steps: sum(range(steps)))
main()
"""


def test_advice_is_saved_and_refitted_each_night_with_all_its_settings(cf4cf, orders, monkeypatch):
    monkeypatch.setattr(worker, "START_METHOD", "spawn")
    orders.set_axis(["a", "b", "c", "d"], axis=1).to_csv("odd.csv", index=False)
    reading = "--user-column a --item-column b --value-column c --time-column d --feedback counts"
    cf4cf(f"recommend odd.csv --budget 0 --include-seen --seed 3 --save shop --output first.csv {reading}")
    before = json.loads(cf4cf("inspect shop --json").stdout)
    cf4cf("fit odd.csv --use shop --save shop")
    after = json.loads(cf4cf("inspect shop --json").stdout)
    assert after | {"fitted_at": ""} == before | {"fitted_at": ""}
    assert (after["settings"]["exclude_seen"], after["settings"]["seed"]) == (False, 3)
    assert f"advice: {after['advice']['algorithm']}" in cf4cf("inspect shop").stdout
    assert max(map(len, cf4cf("inspect shop").stdout.splitlines())) < 400
    assert cf4cf("predict shop").stdout == Path("first.csv").read_text()
    cf4cf("fit odd.csv --use shop --save shop --exclude-seen --since 2020-07-01")
    changed = cf4cf_cli.load("shop").about
    assert changed["settings"]["exclude_seen"] and changed["data"]["rows"] == sum(orders.time >= "2020-07")


def test_a_quiet_night_prints_nothing_but_errors(cf4cf):
    Path("users.txt").write_text("u1\nstranger\n")
    assert cf4cf("fit orders.csv --use Trending --save m --quiet").output == ""
    assert cf4cf("predict m --users users.txt --output lists.csv --quiet").output == ""
    assert len(pd.read_csv("lists.csv")) == 20
    assert "absent" in cf4cf("predict absent --quiet", status=2).stderr


def test_use_takes_each_of_its_forms(cf4cf):
    entry = {"name": "mine", "use": "EASE", "params": {"regularization": 9}}
    advice = {"algorithm": "mine", "config": entry, "settings": {"horizon": "7d"}}
    Path("advice.json").write_text(json.dumps(advice), "utf-16")  # as PowerShell redirects it
    for use, horizon in [
        (json.dumps(entry), None),
        (json.dumps({"config": entry}), None),
        ("advice.json", "7d"),
    ]:
        cf4cf("fit orders.csv --save shop --use", use)
        about = cf4cf_cli.load("shop").about
        assert (about["config"], about["settings"]["horizon"]) == (entry, horizon)
    cf4cf("fit orders.csv --save shop --use SLIM-wide")
    assert cf4cf_cli.load("shop").about["parameters"]["neighbours"] == 200


def test_a_refit_keeps_to_what_the_values_meant(cf4cf, ratings):
    unnamed = ratings[["user", "item"]].assign(x=ratings.rating.astype(int))
    unnamed.to_csv("ratings.csv", index=False)
    cf4cf("fit ratings.csv --use ItemKNN --save shop --value-column x")
    unnamed.assign(x=np.resize([1, 1, 1, 2, 5], len(ratings))).to_csv("ratings.csv", index=False)
    assert "--feedback" in cf4cf("fit ratings.csv --use EASE --save new --value-column x", status=2).stderr
    cf4cf("fit ratings.csv --use shop --save shop")
    assert cf4cf_cli.load("shop").about["data"]["feedback"] == "explicit"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit orders.csv --save new --use ESAE", "did you mean 'EASE'"),
        ("fit orders.csv --save new --use lost.json", "there is no file lost.json"),
        ("fit orders.csv --save new --use ratings.csv", "is not JSON"),
        ('fit orders.csv --save new --use {"params":{}}', "names its algorithm"),
        ('fit orders.csv --save new --use {"use":"EASE","params":{"dropout":-1}}', "EASE: dropout"),
        ("fit orders.csv --save new --use UIB", "needs explicit ratings"),
        ("fit orders.csv --save new --use EASE --horizon 1m", "not a period"),
        ("fit orders.csv --save orders.csv --use EASE --force", "would be overwritten"),
        ("fit orders.csv --save ratings.csv --use EASE", "is not a model"),
        ("predict orders.csv", "is not a model"),
        ("predict lost", "there is no file lost"),
        ("predict shop --users lost.txt", "lost.txt"),
        ("predict shop --output orders.csv", "--force"),
        ("predict shop --output lists.xlsx", ".csv, .tsv or .parquet"),
        ("predict shop --similar --why", "does not go with"),
        ("predict shop --user-column a", "--history"),
        ("predict shop --pairs orders.csv", "predicts no ratings"),
        ("predict shop --exclude-items orders.csv", "none of the model's items"),
    ],
)
def test_bad_input_exits_2_with_the_remedy(cf4cf, line, message):
    cf4cf("fit orders.csv --use MostPopular --save shop")
    assert message in cf4cf(line, status=2).stderr
    assert not Path("new").exists()


@pytest.mark.parametrize(
    "text",
    [
        "u7\nnobody\nu3\nu7\n",
        "\ufeffCustomer ID\r\nu7\r\n\r\n nobody \r\nu3",
        "Monthly report\n\ncustomer\nu7\nnobody\nu3\n",
        "town;customer\nRome;u7\nOslo;nobody\nBern;u3\n",
        "Rome,u7\nOslo,nobody\nBern,u3\n",
    ],
)
def test_a_file_of_users_may_be_typed_or_exported(cf4cf, text):
    cf4cf("fit orders.csv --use ItemKNN --save shop")
    Path("users.txt").write_bytes(text.encode())
    result = cf4cf("predict shop --users users.txt --top-n 3")
    expected = cf4cf_cli.load("shop").recommend(["u7", "nobody", "u3"], n=3)
    pd.testing.assert_frame_equal(result.lines, expected, check_dtype=False)
    assert "does not know 1 of the 3 users" in result.stderr


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("POST,Postage\n20,Mug\n", {"POST", "20"}),
        ("POST\n20\n21\n", {"POST", "20", "21"}),
        ("POST,old\n998,5\n999,6\n", {"POST"}),
        ("what,since\n20,May\n21,June\n", {"20", "21"}),
        ("Red tea pot\n", {"Red tea pot"}),
        ("Mug, large\n", {"Mug, large"}),
        ("sku,name\n", set()),
    ],
)
def test_a_deny_list_may_start_with_a_word_hold_names_or_be_only_a_header(cf4cf, orders, text, denied):
    items = orders.item.str[1:].replace({"0": "POST", "1": "Red tea pot", "2": "Mug, large"})
    orders.assign(item=items).to_csv("orders.csv", index=False)
    cf4cf("fit orders.csv --use MostPopular --save shop --include-seen")
    Path("gone.txt").write_text(text)
    assert set(items) - set(cf4cf("predict shop --exclude-items gone.txt --top-n 60").lines.item) == denied


@pytest.mark.parametrize("suffix", ["", ".0"])
def test_an_id_with_a_decimal_point_is_found_as_the_model_has_it(cf4cf, orders, suffix):
    for column in ("user", "item"):
        orders = orders.assign(**{column: (orders[column].str[1:] + suffix).replace(f"1{suffix}", "1.5")})
    orders[orders.user != orders.item].to_csv("orders.csv", index=False)
    cf4cf("fit orders.csv --use MostPopular --save shop")
    Path("ids.txt").write_text("12.0\n")
    Path("titles.csv").write_text("item,title\n12.0,Mug\n")
    result = cf4cf("predict shop --users ids.txt --items ids.txt --titles titles.csv")
    assert result.lines[["user", "item", "title"]].to_numpy().tolist() == [[f"12{suffix}"] * 2 + ["Mug"]]


@pytest.mark.parametrize(("suffix", "guests"), [(".0", ""), ("", "v,gift\nv,card\nv,bag\n")])
def test_the_models_ids_tell_whether_a_historys_ids_are_floats(cf4cf, orders, suffix, guests):
    items = (orders.item.str[1:] + suffix).replace(f"0{suffix}", "0.5" if suffix else "0")
    orders.assign(item=items).to_csv("orders.csv", index=False)
    cf4cf("fit orders.csv --use ItemKNN --save shop")
    Path("today.csv").write_text("user,item\nv,12.0\n" + guests)
    model = cf4cf_cli.load("shop")
    expected = model.recommend(history=[f"12{suffix}"]).item.tolist()
    assert expected != model.recommend(history=[]).item.tolist()
    assert cf4cf("predict shop --history today.csv").lines.item.tolist() == expected
    assert model.recommend(history=pd.read_csv("today.csv", dtype=str)).item.tolist() == expected
    assert model.recommend(history=["12.0", "gift", "card"]).item.tolist() == expected


def test_a_gap_among_a_historys_floats_is_no_user(cf4cf, orders):
    orders.assign(user=orders.user.str[1:]).to_csv("orders.csv", index=False)
    cf4cf("fit orders.csv --use ItemKNN --save shop")
    Path("today.csv").write_text("user,item\n7.0,i1\nnan,i2\n")
    assert set(cf4cf("predict shop --history today.csv").lines.user) == {"7"}


def test_titles_without_a_header_keep_their_first_line(cf4cf, orders):
    orders.assign(item=orders.item.str[1:].replace("0", "POST")).to_csv("orders.csv", index=False)
    cf4cf("fit orders.csv --use MostPopular --save shop")
    Path("titles.csv").write_text("POST,Postage\n20,Mug\n")
    lines = cf4cf("predict shop --titles titles.csv --top-n 60").lines.dropna()
    assert dict(lines[["item", "title"]].to_numpy()) == {"POST": "Postage", "20": "Mug"}


@pytest.mark.parametrize("header", ["Title,i", "Title,id", "asin,sku"])
def test_the_models_ids_decide_between_two_columns_that_may_hold_them(cf4cf, header):
    cf4cf("fit orders.csv --use MostPopular --save shop")
    Path("titles.csv").write_text(f"{header}\nMug,i1\ni9,i2\nJug,i3\n")
    lines = cf4cf("predict shop --titles titles.csv --top-n 60").lines.dropna()
    assert dict(lines[["item", header.split(",")[0]]].to_numpy()) == {"i1": "Mug", "i2": "i9", "i3": "Jug"}


def test_two_columns_of_the_models_ids_are_named_in_the_refusal(cf4cf):
    cf4cf("fit orders.csv --use MostPopular --save shop")
    Path("titles.csv").write_text("sku,asin,colour\ni1,i2,red\ni2,i3,blue\n")
    refusal = cf4cf("predict shop --titles titles.csv", status=2).stderr
    assert "titles.csv has no column that clearly holds the items ('sku' or 'asin'?)" in refusal


@pytest.mark.parametrize("rows", ["", "u7,i5,-1,2021-01-02\n", ",i5,1,2021-01-02\n"])
def test_a_quiet_day_is_a_history_that_adds_nothing(cf4cf, rows):
    cf4cf("fit orders.csv --use ItemKNN --save shop")
    Path("today.csv").write_text("user,item,quantity,time\n" + rows)
    Path("users.txt").write_text("u7\n")
    result = cf4cf("predict shop --users users.txt --history today.csv")
    assert result.stdout == cf4cf("predict shop --users users.txt").stdout
    assert "no usable rows" in result.stderr
    assert cf4cf("predict shop --history today.csv").lines.empty


def test_notes_count_the_rows_left_out_and_the_users_that_no_file_knows(cf4cf):
    cf4cf("fit orders.csv --use ItemKNN --save shop")
    Path("today.csv").write_text("user,item,quantity\nv,i5,1\n,i6,1\n")
    Path("users.txt").write_text("v\nu7\nnobody\n")
    notes = cf4cf("predict shop --users users.txt --history today.csv").stderr
    assert "left out 1 row" in notes and "1 of the 3 users in users.txt, such as 'nobody'" in notes


def test_a_history_is_read_as_the_models_data_was_or_as_a_plain_table(cf4cf, orders):
    log = orders.assign(event=np.resize(["view", "buy", "mail"], len(orders))).rename(columns={"user": "k"})
    log.to_csv("log.csv", index=False)
    cf4cf("fit log.csv --use ItemKNN --save shop --user-column k --only event!=mail --target event=buy")
    rows = "v,i5,1,2021-01-02,view\nv,i8,1,2021-01-02,mail\nv,gone,1,2021-01-02,view\n"
    Path("export.csv").write_text("k,item,quantity,time,event\n" + rows)
    Path("plain.csv").write_text("user,item\nv,i5\n")
    export = cf4cf("predict shop --history export.csv")
    assert export.stdout == cf4cf("predict shop --history plain.csv").stdout and "'gone'" in export.stderr
    assert export.lines.item.tolist() == cf4cf_cli.load("shop").recommend(history=["i5"]).item.tolist()
    Path("other.csv").write_text("user,item,quantity,time,event\n" + rows)
    assert "'k'" in cf4cf("predict shop --history other.csv", status=2).stderr
    assert cf4cf("predict shop --history other.csv --user-column user").stdout == export.stdout


@pytest.mark.parametrize(("pattern", "day"), [("%d/%m/%Y", "2024-08-01"), ("%m/%d/%Y", "2024-01-08")])
def test_one_days_dates_are_read_in_the_order_of_the_models_own(cf4cf, orders, pattern, day):
    orders.assign(time=orders.time.dt.strftime(pattern)).to_csv("log.csv", index=False)
    cf4cf("fit log.csv --use BuyAgain --include-seen --save m")
    today = orders.head(30)
    today.assign(time="01/08/2024").to_csv("today.csv", index=False)
    today.assign(time=day).to_csv("iso.csv", index=False)
    assert cf4cf("predict m --history today.csv").stdout == cf4cf("predict m --history iso.csv").stdout
    for _ in range(2):  # a refit hands the order on
        cf4cf("fit today.csv --use m --save m")
        assert cf4cf_cli.load("m").about["data"]["latest"].startswith(day)
    assert "day-first or month-first" in cf4cf("fit today.csv --use BuyAgain --save m", status=2).output


def test_titles_and_reasons_join_the_lists_and_stay_text(cf4cf, orders):
    orders.replace({"i0": "=1+1", "u0": "@me"}).to_csv("orders.csv", index=False)
    cf4cf("fit orders.csv --use ItemKNN --save shop")
    Path("titles.csv").write_text(
        'name,sku,score,=x\n"=HYPERLINK(1)",i1,007,a\n"Mug, blue",=1+1,2,b\nTwin,i1,3,c\n'
    )
    Path("stock.txt").write_text("i1\n=1+1\ni2\n")
    line = "predict shop --titles titles.csv --items stock.txt --why"
    result = cf4cf(line)
    assert list(result.lines)[4:] == ["why", "why_item", "name", "item_score", "'=x"]
    assert dict(result.lines[["item", "name"]].fillna("").to_numpy()) == {
        "i1": "'=HYPERLINK(1)",
        "'=1+1": "Mug, blue",
        "i2": "",
    }
    assert '"007"' in result.stdout and '"=' not in result.stdout and "apostrophe" in result.stderr
    cf4cf(f"{line} --output lists.parquet")
    assert "=HYPERLINK(1)" in set(pd.read_parquet("lists.parquet").name)
    for _ in range(2):
        cf4cf("predict shop --similar --top-n 2 --output similar.tsv")
    assert pd.read_csv("similar.tsv", sep="\t").groupby("source").size().tolist() == [2] * 60


def test_nothing_may_be_out_of_stock_and_titles_may_all_have_three_words(cf4cf):
    cf4cf("fit orders.csv --use MostPopular --save shop")
    Path("none.txt").write_text("")
    Path("titles.csv").write_text("item;title;\n" + "".join(f"i{n};Blue mug {n};\n" for n in range(60)))
    lines = cf4cf("predict shop --exclude-items none.txt --titles titles.csv").lines
    assert lines.pop("title").tolist() == ("Blue mug " + lines.item.str[1:]).tolist()
    assert lines.equals(cf4cf("predict shop").lines)
    assert "no rows" in cf4cf("predict shop --items none.txt", status=2).stderr


def test_pairs_are_predicted_on_the_files_own_scale(cf4cf, ratings):
    percents = ratings.assign(rating=ratings.rating * 20)
    percents.to_csv("ratings.csv", index=False)
    cf4cf("fit ratings.csv --use UA --save shop")
    Path("pairs.csv").write_text("item,user\ni1,u4\ngone,nobody\ni1,v\n")
    Path("history.csv").write_text("user,item,rating\nv,i2,40\nv,i3,60\n")
    expected = [percents.rating[percents.user == "u4"].mean(), percents.rating.mean(), 50]
    result = cf4cf("predict shop --pairs pairs.csv --history history.csv")
    np.testing.assert_allclose(result.lines.prediction, expected, rtol=1e-5)
    assert "1 of the 3 users" in result.stderr and "1 of the 2 items" in result.stderr


@pytest.mark.parametrize(
    "use", ["mine:Rare", '{"use": "Blend", "params": {"members": ["mine:Rare", "ItemKNN"]}}']
)
def test_a_users_class_is_saved_by_two_methods_and_imported_only_when_asked(cf4cf, use):
    Path("mine.py").write_text(OWN)
    refused = cf4cf("fit unread.csv --save shop --use", use.replace("Rare", "Unsaved"), status=2)
    assert "to_arrays()" in refused.stderr
    cf4cf("fit orders.csv --save shop --use", use)
    assert "mine:Rare" in cf4cf("inspect shop").stdout
    for line in "predict shop --why", "fit orders.csv --use shop --save shop":
        assert "--allow-import mine" in cf4cf(line, status=2).stderr
        cf4cf(f"{line} --allow-import mine")
    fitted = cf4cf_cli.fit(pd.read_csv("orders.csv"), use)
    assert cf4cf_cli.load("shop", allow_import=["mine"]).recommend().equals(fitted.recommend())


def test_a_fit_in_a_spawned_process_gives_the_same_model(cf4cf, monkeypatch):
    cf4cf("fit ratings.csv --use surprise.SVD --save usual")
    monkeypatch.setattr(worker, "START_METHOD", "spawn")
    cf4cf("fit ratings.csv --use usual --save spawned")
    assert cf4cf("predict spawned --jobs 2").stdout == cf4cf("predict usual").stdout


def test_a_fit_that_would_not_fit_in_memory_is_refused_before_it_starts(cf4cf, monkeypatch):
    monkeypatch.setattr(fitting, "available_memory", lambda: 10**6)
    monkeypatch.setattr(fitting, "fit", None)
    assert "of memory" in cf4cf("fit orders.csv --use EASE --save shop", status=2).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="sends POSIX signals, and its patches need a fork")
@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("SIGINT", "MostPopular"),
        ("SIGTERM", "MostPopular"),
        ("SIGHUP", "EASE"),
        ("SIGTERM", "surprise.BaselineOnly"),
    ],
)
def test_a_signal_stops_a_fit_inside_compiled_code_and_the_old_model_stays(cf4cf, name, use):
    cf4cf(f"fit ratings.csv --use {use} --save shop")
    Path("stuck.py").write_text(STUCK)
    before = Path("shop").read_bytes()
    words = [sys.executable, "stuck.py", "fit", "ratings.csv", "--use", "shop", "--save", "shop"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, env=with_this_package()) as process:
        try:
            while process.poll() is None and not Path("started").exists():
                time.sleep(0.01)
            time.sleep(0.05)
            process.send_signal(getattr(signal, name))
            errors = process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert (process.returncode, errors, Path("shop").read_bytes()) == (1, b"Error: interrupted\n", before)


@pytest.mark.parametrize(
    "use", ["ItemKNN", "EASE", "iALS", '{"use":"Blend","params":{"members":["Sequential","RP3beta"]}}']
)
def test_one_users_list_loads_neither_numba_nor_pandas(cf4cf, use):
    cf4cf(f"fit orders.csv --use {use} --save shop")
    Path("users.txt").write_text("user,town\nu7,Rome\n" if use == "EASE" else "u7\n")
    script = (
        "import sys; from cf4cf_cli.cli.main import main; main(standalone_mode=False); "
        "sys.exit(' '.join({'numba', 'pandas'} & set(sys.modules)) or 0)"
    )
    words = [sys.executable, "-c", script, "predict", "shop", "--users", "users.txt"]
    done = subprocess.run(words, capture_output=True, text=True, env=with_this_package())
    assert done.returncode == 0, done.stderr
    with_kernels = cf4cf("predict shop").lines.query("user == 'u7'").reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout)), with_kernels, rtol=1e-4)
