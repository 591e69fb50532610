"""A user's algorithm is run again after an edit to any file that it ran, however it reached that file."""

import os
import py_compile
import shutil
import sys

import pytest

MODEL = """
import importlib, importlib.util, runpy, sys
from pathlib import Path

import numpy as np

LIB = Path(__file__).parent / "lib"
{top}


def from_file(path):
    spec = importlib.util.spec_from_file_location("anything", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Model:
    task = "rating"

    def fit(self, train, seed):
        {fit}
        self.note = str(level)

    def predict(self, users, items):
        return np.full(len(users), 3.0)
"""
EXTEND = "sys.path.insert(0, str(LIB))"
WAYS = {
    "sys.path": (f"{EXTEND}; import helper", "level = helper.LEVEL"),
    "sys.path in fit": ("", f"{EXTEND}; import helper; level = helper.LEVEL"),
    "importlib": (f"{EXTEND}; helper = importlib.import_module('hel' + 'per')", "level = helper.LEVEL"),
    "importlib in fit": (EXTEND, "level = importlib.import_module('hel' + 'per').LEVEL"),
    "a spec in fit": ("", "level = from_file(LIB / 'helper.py').LEVEL"),
    "runpy in fit": ("", "level = runpy.run_path(str(LIB / 'helper.py'))['LEVEL']"),
    "another helper": (f"{EXTEND}; import middle", "level = middle.level()"),
}


@pytest.fixture
def study(project, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    project.config["datasets"] = project.config["datasets"][:1]
    project.config["baselevel"] = {
        "task": "rating",
        "algorithms": [],
        "metrics": ["rmse"],
        "split": "holdout",
    }
    (project.folder / "lib").mkdir()
    (project.folder / "lib/middle.py").write_text("def level():\n import helper\n return helper.LEVEL")
    (project.folder / "lib/helper.py").write_text("LEVEL = 1")
    return project


def add(study, name, top, fit):
    (study.folder / f"{name}.py").write_text(MODEL.format(top=top, fit=fit))
    study.config["baselevel"]["algorithms"].append({"name": name, "use": f"{name}:Model"})


def notes(study):
    study.score("--jobs", 1)
    return list(study.table("runs")["note"])


def edit_unseen_by_bytecode(file, old, new):
    py_compile.compile(file, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    status = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_to_a_helper_redoes_the_runs_of_all_who_use_it_and_no_others(study, way):
    add(study, "first", *WAYS[way])
    add(study, "second", *WAYS[way])  # it finds the helper imported already
    add(study, "apart", "", "level = 0")
    assert notes(study) == ["1", "1", "0"]
    before = study.stored()
    assert "up to date" in study("baselevel").stdout
    edit_unseen_by_bytecode(study.folder / "lib/helper.py", "1", "2")
    assert notes(study) == ["2", "2", "0"]
    assert list(study.computed_since(before)["algorithm"]) == ["first", "second"]


def test_an_edit_that_keeps_size_and_time_runs_the_new_code(study):
    add(study, "mine", "", "level = 1")
    edit_unseen_by_bytecode(study.folder / "mine.py", "level = 1", "level = 2")
    assert notes(study) == ["2"]


def test_another_helper_on_pythonpath_redoes_the_run_but_a_copy_of_the_same_does_not(study):
    add(study, "mine", "", "import helper; level = helper.LEVEL")
    study("fetch")

    def score_with(folder):
        path = os.pathsep.join(filter(None, [str(study.folder / folder), os.environ.get("PYTHONPATH")]))
        process = study.spawn("baselevel", env=os.environ | {"PYTHONPATH": path})
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output

    score_with("lib")
    shutil.copytree(study.folder / "lib", study.folder / "copy")
    assert "up to date" in score_with("copy")
    (study.folder / "copy/helper.py").write_text("LEVEL = 2")
    score_with("copy")
    assert list(study.table("runs")["note"]) == ["2"]


def test_an_edit_during_a_run_stops_the_study_and_stores_nothing(study):
    fit = "level = from_file(LIB / 'helper.py').LEVEL; (LIB / 'helper.py').write_text('LEVEL = 2')"
    add(study, "mine", "", fit)
    assert "helper.py changed during mine on a" in study.score(status=1).stderr
    assert notes(study) == ["2"]
