"""The catalogue against the real files, and against small ones laid out as the large ones are."""

import csv
import io
import json
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
import yaml

from cf4cf_cli.datasets.catalogue import catalogue
from cf4cf_cli.datasets.download import Unavailable, obtain
from cf4cf_cli.datasets.reading import read_files
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset, local_files
from cf4cf_cli.errors import InputError

PAPER = yaml.safe_load((Path(__file__).parents[2] / "configs/cf4cf-2018-original.yaml").read_text())[
    "datasets"
]


TWEET = (
    '{{"text": "c, d", "user": {{"created_at": "Mon Jun 01 08:00:00 +0000 2009"}}, '
    '"created_at": "Thu Feb 28 14:43:44 +0000 2013"}}'
)


@pytest.fixture(scope="module")
def index(mirror):
    with (mirror / "index.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def facts(reading):
    return *reading.events.shape, reading.duplicates, reading.events.feedback, *reading.value_range


def true_facts(row):
    users, items, rows, repeats = (int(row[key]) for key in ("users", "items", "rows", "duplicate_pairs"))
    feedback = row["feedback"].replace("binary", "events")
    return users, items, rows - repeats, repeats, feedback, float(row["rating_min"]), float(row["rating_max"])


def test_every_real_dataset_has_its_true_counts(index, mirror, tmp_path):
    assert len(index) == 61
    for row in index:
        spec = DatasetSpec(name=row["name"])
        unscaled = spec.reading_options.model_copy(update={"scale": None})  # no rating may pass for a stray
        reading = read_files(local_files(spec, tmp_path, mirror), unscaled)
        assert facts(reading) == true_facts(row), spec.name
        assert (spec.entry.size, spec.family) == (reading.events.shape, row["family"])
        published = [(file.urls[0], file.sha256) for file in spec.entry.files]
        assert published == list(zip(row["urls"].split(";"), row["sha256"].split(";"), strict=True))


def test_every_dated_log_has_its_true_counts_and_days(mirror, tmp_path):
    with (mirror / "dated.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 14
    for row in rows:
        spec = DatasetSpec(name=row["name"])
        reading = read_files(local_files(spec, tmp_path, mirror), spec.reading_options)
        assert facts(reading)[:4] == true_facts(row)[:4], spec.name
        assert (spec.entry.size, spec.family) == (reading.events.shape, row["family"])
        days = reading.events.times.astype("datetime64[us]").astype("datetime64[D]")
        assert (str(days.min()), str(days.max())) == (row["first_time"], row["last_time"]), spec.name
        files = [*spec.entry.files, *filter(None, [spec.entry.item_table])]
        assert ";".join(url for file in files for url in file.urls) == row["urls"]
        assert [obtain(file, spec.name, tmp_path, mirror).name for file in files] == row["files"].split(";")


def test_with_no_options_each_file_is_read_rightly_or_refused(index, mirror):
    refused = {}
    single = [row for row in index if ";" not in row["files"] and "wide" not in row["format"]]
    for row in single:
        try:
            assert facts(read_files([mirror / row["name"] / row["files"]])) == true_facts(row), row["name"]
        except InputError as error:
            refused[row["name"]] = str(error).split("; set ")[1].split()[0]
    assert len(single) == 42
    assert refused == {"ciao-dvd": "--value-column", "retailrocket": "--member", "steam-200k": "--member"}


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
        archive.writestr("README", "About")
    return buffer.getvalue()


def tarred(members, mode):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as tar:
        for name, text in members.items():
            (info := tarfile.TarInfo(name)).size = len(text)
            tar.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def stand_in(name):
    """Two users, two items and three ratings, in the layout that the dataset's publisher describes."""
    rows = [(1, 7, 5), (1, 8, 2), (2, 7, 4)]

    def lines(layout, header=""):
        return (header + "".join(layout.format(*row, 1365029107) + "\n" for row in rows)).encode("latin-1")

    member = catalogue()[name].read.get("member", "ratings")
    if name.startswith("amazon"):
        return lines("A{},000{},{}.0,{}")
    if name.startswith("movielens"):
        layout = {"data": "{}\t{}\t{}\t{}", "dat": "{}::{}::{}::{}", "csv": "{},{},{},{}"}[
            member.split(".")[-1]
        ]
        return zipped(member, lines(layout, "userId,movieId,rating,timestamp\n" * member.endswith("csv")))
    if name.startswith("jester"):
        book = openpyxl.Workbook()
        for row in ([2, -7.82, 0, 99], [1, 9.5, 99, 99]):
            book.active.append(row)
        book.save(buffer := io.BytesIO())
        return zipped("jester-data.xls", buffer.getvalue())
    reviews = [
        {"Author": f"u{u}", "Ratings": {"Overall": f"{r}.0"}, "Date": "May 3, 2009"} for u, _, r in rows
    ]
    hotels = {"7": [*reviews[::2], reviews[0] | {"Author": "A TripAdvisor Member"}], "8": reviews[1:2]}
    hotels = {
        f"json/{key}.json": json.dumps({"HotelInfo": {"HotelID": key}, "Reviews": own})
        for key, own in hotels.items()
    }
    yelp = lines(
        '{{"review_id":"r","user_id":"u{}","business_id":"b{}","stars":{},"date":"2018-07-07 22:09:11"}}'
    )
    yelp = {"yelp_academic_dataset_review.json": yelp.decode(), "yelp_academic_dataset_user.json": "{}"}
    return {
        "bookcrossing": zipped(
            member, lines('"{}";"é\\"{}";"{}"', '"User-ID";"ISBN";"Book-Rating"\n"3";"9";"0"\n')
        ),
        "flixster": zipped(member, lines("{}\t{}\t{}")),
        "movietweetings-latest": lines("{}::0{}::{}::{}"),
        "movietweetings-recsys2014": zipped("training.dat", lines("{},{},{},{}," + TWEET, "user,item\n")),
        "tripadvisor-lara": tarred(hotels, "w:bz2"),
        "yahoo-movies": lines("{0}\t180000000{1}\t1{2}\t{2}"),
        "yahoo-music": lines("{}\t{}\t{}0", "3\t9\t255\n"),
        "yelp": zipped("Yelp JSON/yelp_dataset.tar", tarred(yelp, "w")),
    }[name]


def test_the_paper_has_38_datasets():
    assert len(set(PAPER)) == 38 and len(catalogue()) == 75 + 38


@pytest.mark.parametrize("name", PAPER)
def test_each_of_the_papers_formats(name, tmp_path, monkeypatch):
    entry = catalogue()[name]
    monkeypatch.setitem(
        catalogue(), name, replace(entry, files=(replace(entry.files[0], urls=(), sha256=None),))
    )
    spec = DatasetSpec(name=name)
    (path,) = local_files(spec, tmp_path)
    path.parent.mkdir()
    path.write_bytes(stand_in(name))
    ratings = load_dataset(spec, tmp_path).events
    assert (ratings.shape, ratings.feedback) == ((2, 2, 3), "explicit")
    assert len(set(ratings.values)) == 3
    if name == "movietweetings-recsys2014":  # when the tweet was posted, not when it was scraped
        assert set(ratings.times.astype("datetime64[us]").astype(str)) == {"2013-02-28T14:43:44.000000"}


def test_a_dataset_under_an_agreement_says_where_to_get_and_put_it(tmp_path):
    with pytest.raises(Unavailable, match=r"agreement.*https://business.yelp.com") as refusal:
        load_dataset(DatasetSpec(name="yelp"), tmp_path, mirror=tmp_path)
    assert str(tmp_path / "yelp" / "Yelp-JSON.zip") in str(refusal.value)
