"""Two published datasets that are not tables. Each function yields the rows user, item, rating, time."""

import csv
import json
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from cf4cf_cli.datasets.reading.archives import DAMAGE, refuse_oversize, unpack
from cf4cf_cli.errors import InputError

Rows = Iterator[Sequence[str]]

_TWEET_TIME = "%a %b %d %H:%M:%S %z %Y"
_ANONYMOUS = "A TripAdvisor Member"


def _hotel_reviews(path: Path, _: Path) -> Rows:
    """A tar of JSON files, one for each hotel."""
    unpacked = 0
    with tarfile.open(path) as tar:
        for member in tar:
            refuse_oversize(unpacked := unpacked + member.size)
            if member.isfile() and member.name.endswith(".json") and (content := tar.extractfile(member)):
                hotel = json.load(content)
                for review in hotel["Reviews"]:
                    author = review.get("Author", "")
                    author = "" if author == _ANONYMOUS else author
                    yield author, hotel["HotelInfo"]["HotelID"], review["Ratings"]["Overall"], review["Date"]


def _tweets(path: Path, scratch: Path) -> Rows:
    """User, item, rating and the time of scraping, and then the tweet as JSON whose commas are not quoted."""
    with unpack(path, "training.dat", scratch)[0].open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line[0].isdigit():
                user, item, rating, _, tweet = line.split(",", 4)
                posted = datetime.strptime(json.loads(tweet)["created_at"], _TWEET_TIME)
                yield user, item, rating, posted.isoformat()


CONVERSIONS: dict[str, Callable[[Path, Path], Rows]] = {"hotel-reviews": _hotel_reviews, "tweets": _tweets}


@contextmanager
def converted(path: Path, conversion: str) -> Iterator[Path]:
    """A temporary CSV with the file's ratings."""
    with TemporaryDirectory(prefix="cf4cf-") as scratch:
        table = Path(scratch, "converted.csv")
        try:
            with table.open("w", encoding="utf-8", errors="replace", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(["user", "item", "rating", "time"])
                writer.writerows(CONVERSIONS[conversion](path, Path(scratch)))
        except (*DAMAGE, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: is not laid out as published ({error}); fetch it afresh") from None
        yield table
