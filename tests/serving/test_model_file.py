"""A model's file is private, and one that is damaged or forged is refused before anything trusts it."""

import json
import os
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cf4cf_cli
from cf4cf_cli.errors import InputError
from cf4cf_cli.serving import model_file


@pytest.fixture(scope="module")
def saved(orders, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shop.cf4cf"
    members = ["ItemKNN", "UserKNN", "EASE", "BPRMF", "TIFUKNN"]
    cf4cf_cli.fit(orders, {"use": "Blend", "params": {"members": members, "windows": 0}}).save(path)
    return path


def load_changed(saved, content):
    saved.with_name("changed").write_bytes(content)
    return cf4cf_cli.load(saved.with_name("changed"))


def load_forged(saved, change):
    """With a checksum that is right."""
    change(stored := model_file.read(saved))
    model_file.write(saved.with_name("forged"), stored)
    return cf4cf_cli.load(saved.with_name("forged"))


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_it_is_private_and_replaces_only_a_model(saved, tmp_path):
    assert saved.stat().st_mode & 0o777 == 0o600
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="is not a model from cf4cf"):
        cf4cf_cli.load(saved).save(tmp_path / "notes")
    cf4cf_cli.load(saved).save(tmp_path / "notes", force=True)
    assert cf4cf_cli.load(tmp_path / "notes").recommend().equals(cf4cf_cli.load(saved).recommend())


@given(share=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_any_cut_or_changed_bit_is_refused(saved, share, bit):
    content = bytearray(saved.read_bytes())
    place = int(share**4 * len(content))
    with pytest.raises(InputError, match="is cut short"):
        load_changed(saved, content[: max(place, 1)])
    content[place] ^= 1 << bit
    with pytest.raises(InputError, match=r"altered|cut short|not a model|upgrade"):
        load_changed(saved, content)


def test_a_newer_format_and_other_files_are_named(saved):
    content = saved.read_bytes()
    with pytest.raises(InputError, match=r"in format 2.*upgrade cf4cf"):
        load_changed(saved, content[:12] + struct.pack("<I", 2) + content[16:])
    for other in b"", b"user,item\n":
        with pytest.raises(InputError, match="is not a model"):
            load_changed(saved, other)
    with pytest.raises(InputError, match="altered"):
        load_changed(saved, content + b"\n")


def test_no_array_may_be_shorter_than_it_should_be_or_point_outside_another(saved):
    def shorten(stored):
        stored.arrays[place] = stored.arrays[place][:-1]

    def misdirect(stored):
        stored.arrays[place][1] = code

    original = model_file.read(saved)
    rivals = original.content["model"]["fields"]["evidence"]["fields"]["members"]["mapping"]["BPRMF"]
    for place, array in enumerate(original.arrays):
        if len(array) > 1 and place != rivals["fields"]["rivals"]["array"]:  # any number of those will do
            with pytest.raises(InputError, match="not a sound model"):
                load_forged(saved, shorten)
        for code in (-2, 10**6) if array.dtype == np.int32 else ():  # noqa: B007
            with pytest.raises(InputError, match="not a sound model"):
                load_forged(saved, misdirect)


@settings(max_examples=150)
@given(place=st.integers(0, 10**6), value=st.sampled_from([None, -1, 0, 10**30, "x", [], {}, {"array": 0}]))
def test_any_forged_value_gives_lists_or_a_clear_error(saved, place, value):
    def slots(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            if key != "learnt":
                yield node, key
                yield from slots(node[key])

    def forge(stored):
        found = list(slots([stored.content, stored.about]))[1:]
        node, key = found[place % len(found)]
        node[key] = value

    try:
        lists = load_forged(saved, forge).recommend(["u1", "nobody"], n=3)
    except InputError:
        return
    assert len(lists) == 6


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"class": "trap:Trap", "fields": {}}, "which this cf4cf lacks"),
        ({"own": "trap:Trap", "state": None}, "--allow-import trap"),
    ],
)
def test_loading_imports_nothing_that_the_file_names(saved, tmp_path, monkeypatch, model, message):
    (tmp_path / "trap.py").write_text("class Trap: pass")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=message):
        load_forged(saved, lambda stored: stored.content.update(model=model))
    assert "trap" not in sys.modules


def test_a_model_in_the_first_format_still_gives_its_lists():
    """The file is a Blend of nine ranking algorithms, fitted on generated rows."""
    folder = Path(__file__).parent / "format-1"
    lists = cf4cf_cli.load(folder / "blend.cf4cf").recommend(["u1", "u2", "nobody"], n=5)
    assert lists.item.tolist() == json.loads((folder / "lists.json").read_text())
