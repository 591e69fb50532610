"""A config's dataset entries, and their preparation."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.preparation import Preparation
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset, local_files
from cf4cf_cli.errors import InputError

RECIPE = {"users": 50, "items": 30, "ratings": 600}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("flimtrust", "did you mean 'filmtrust'"),
        ("../x", "unknown dataset"),
        ({"name": "a", "path": "a", "seperator": ";"}, "did you mean 'separator'"),
        ({"name": "a", "path": "a", "generate": RECIPE}, "only one of"),
        ({"name": "a", "generate": RECIPE, "wide": True}, "not read from a file"),
        ({"name": "filmtrust", "test": "b"}, "needs a training file"),
        ({"name": "a", "path": "a", "scale": [5, 1]}, "lowest rating"),
        ({"name": "gowalla", "scale": [1, 5]}, "have no scale"),
    ],
)
def test_bad_entries(entry, message):
    with pytest.raises(ValueError, match=message):
        DatasetSpec.model_validate(entry)


def test_own_files_lie_beside_the_config_and_the_name_is_only_a_label(tmp_path):
    (tmp_path / "train").write_text("a;x;4\nb;y;3\nb;y;2")
    (tmp_path / "test").write_text("a;y;5")
    entry = {"name": "../x", "path": "train", "test": ["test"], "scale": [0, 10]}
    spec = DatasetSpec.model_validate(entry, context={"folder": tmp_path})
    loaded = load_dataset(spec, tmp_path / "data")
    assert local_files(spec, tmp_path / "data") == [tmp_path / "train", tmp_path / "test"]
    assert (loaded.family, loaded.generated, loaded.events.scale) == ("../x", False, (0, 10))
    assert loaded.events.in_test.tolist() == [False, True, False, False]
    assert str(tmp_path) not in "".join(loaded.notes)
    assert loaded.notes[-1:] == ["merged 1 repeat of a user and item: the latest rating counts"]


def test_a_catalogue_dataset_under_another_name(mirror, tmp_path):
    loaded = load_dataset(DatasetSpec(name="core", use="tripadvisor-ta5", k_core=5), tmp_path, mirror)
    assert (loaded.family, loaded.events.values.min()) == ("tripadvisor", 3)
    assert np.bincount(loaded.events.items).min() == 5 and "TripAdvisor" in loaded.credit


def test_identity_follows_whatever_changes_the_ratings_and_nothing_else():
    def identity(**keys):
        return str(DatasetSpec.model_validate({"name": "a"} | keys).identity())

    assert identity(path="a") == identity(name="b", path="b", family="c")
    others = [{"path": "a"}, {"path": "a", "test": "b"}, {"path": ["a", "b"]}, {"path": "a", "missing": 0}]
    others += [{"path": "a", "k_core": 2}, {"use": "anime"}, {"use": "epinions"}, {"generate": RECIPE}]
    assert len({identity(**keys) for keys in others}) == len(others)


def test_checking_an_entry_and_reading_a_clean_file_avoid_heavy_imports(tmp_path):
    (tmp_path / "r.csv").write_text("user,item,rating,date\na,x,4,2024-01-01\n")
    script = (
        "import sys; from cf4cf_cli.datasets.source import DatasetSpec, read_files;"
        "DatasetSpec(name='anime'); assert 'pyarrow' not in sys.modules;"
        "read_files(sys.argv[1:]); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "r.csv"], check=True)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=50), st.integers(1, 4))
def test_the_core_matches_brute_force(rows, k):
    core = set(rows)
    for _ in rows:
        users, items = Counter(user for user, _ in core), Counter(item for _, item in core)
        core = {(user, item) for user, item in core if users[user] >= k and items[item] >= k}
    events = Events.build(*np.array(rows).T, feedback="events", times=np.arange(len(rows)))
    if not core:
        with pytest.raises(InputError, match="core is empty"):
            Preparation(k_core=k).prepare(events, 0)
    else:
        prepared, _ = Preparation(k_core=k).prepare(events, 0)
        assert sorted(prepared.times) == [at for at, pair in enumerate(rows) if pair in core]


def test_the_cap_keeps_whole_users_by_the_seed():
    ratings = Recipe(**RECIPE, timed=True).generate()
    first, again, other = (Preparation(max_ratings=200).prepare(ratings, seed)[0] for seed in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert 200 - np.bincount(ratings.users).max() < len(first) <= 200
    kept_users = ratings.users[np.isin(ratings.times, first.times)]
    assert np.isin(ratings.users, kept_users).sum() == len(first)


@pytest.mark.parametrize(
    ("entry", "name"),
    [({"path": "logs/a.csv"}, "a"), ({"path": ["b.csv", "c.csv"]}, "b"), ({"use": "coat"}, "coat")],
)
def test_a_dataset_without_a_name_takes_that_of_its_source(entry, name):
    assert DatasetSpec.model_validate(entry) == DatasetSpec.model_validate(entry | {"name": name})
