"""A user's own algorithm, in each of its forms, and the manual's examples."""

import pickle
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest

import cf4cf_cli
from cf4cf_cli.algorithms import registry
from cf4cf_cli.algorithms.base import Range
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.errors import InputError
from tests.helpers import frame_of, training_set_of

DOCS = Path(__file__).parents[2] / "docs"
TRAIN = training_set_of(Recipe(users=30, items=20, ratings=260).generate().matrix())
USERS, ITEMS = (codes.ravel() for codes in np.indices(TRAIN.matrix.shape))

CONSTANT = """
import numpy as np

class Model:
    def __init__(self, level=3.0):
        self.level = level

    def fit(self, train, seed):
        return self

    def predict(self, users, items):
        return np.full(len(users), self.level)
"""


@pytest.fixture
def own(tmp_path):
    """Saves a module beside an imagined config, and makes its class `Model`."""

    def make(source, **params):
        (tmp_path / "mine.py").write_text(dedent(source), encoding="utf-8")
        return registry.create("mine:Model", params, tmp_path)

    return make


def predictions(algorithm, seed=1):
    return algorithm.fit(TRAIN, seed).predict(USERS, ITEMS)


def scores(algorithm):
    return algorithm.fit(TRAIN, 1).score_histories(TRAIN)


def manual(language):
    page = (DOCS / "own-algorithms.md").read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def test_the_manuals_study_runs_and_its_model_beats_popularity(tmp_path):
    (tmp_path / "my_models.py").write_text(manual("python").split("from pydantic")[0], encoding="utf-8")
    (tmp_path / "study.yaml").write_text(manual("yaml"), encoding="utf-8")
    for line in manual("sh").splitlines():
        command, *arguments = shlex.split(line)
        subprocess.run([Path(sys.executable).with_name(command), *arguments], cwd=tmp_path, check=True)
    means = pd.read_parquet(tmp_path / "results/mine/baselevel.parquet").groupby("algorithm")["value"].mean()
    assert min(means["Cooccurrence"], means["Cooccurrence-tuned"]) > means["MostPopular"]


def test_the_manuals_other_examples_predict_what_they_say(own):
    assert set(predictions(own(manual("python") + "Model = Quantile", share=1))) == {5}
    with pytest.raises(ValueError, match="less than or equal to 1"):
        own(manual("python") + "Model = Quantile", share=2)
    plain = predictions(registry.create("surprise.SVD", {"n_factors": 3}))
    rounded = predictions(own(manual("python") + "Model = HalfStars", n_factors=3))
    np.testing.assert_array_equal(rounded, np.round(2 * plain) / 2)


def test_the_manuals_model_serves_visitors_once_it_is_saved(tmp_path, monkeypatch):
    (tmp_path / "manual_models.py").write_text(manual("python"), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    frame = frame_of(Recipe(users=40, items=30, ratings=400, feedback="events").generate())
    expected = cf4cf_cli.fit(frame, "manual_models:Cooccurrence").recommend("u3")
    cf4cf_cli.fit(frame, "manual_models:SavedCooccurrence").save("model")
    model = cf4cf_cli.load("model", allow_import=["manual_models"])
    assert model.recommend(history=frame.item[frame.user == "u3"]).item.equals(expected.item)


def test_a_subclass_of_surprises_is_saved_as_arrays_or_by_its_two_methods(tmp_path, monkeypatch):
    source = """
        import surprise

        class Plain(surprise.SVD): ...

        class Unsaved(surprise.AlgoBase):
            def estimate(self, user, item):
                return self.trainset.global_mean + self.trainset.knows_item(item) / 4

        class Saved(Unsaved):
            def to_arrays(self):
                return {}

            @classmethod
            def from_arrays(cls, arrays):
                return cls()
    """
    (tmp_path / "subclasses.py").write_text(textwrap.dedent(source), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    frame, pairs = frame_of(Recipe(users=40, items=30, ratings=400).generate()), (["u1"] * 2, ["i1", "new"])
    for name, allowed in ("Plain", []), ("Saved", ["subclasses"]):
        (model := cf4cf_cli.fit(frame, f"subclasses:{name}")).save("model")
        np.testing.assert_array_equal(cf4cf_cli.load("model", allowed).predict(*pairs), model.predict(*pairs))
    with pytest.raises(InputError, match=r"subclasses:Unsaved, a method to_arrays"):
        cf4cf_cli.fit(frame, "subclasses:Unsaved").save("model")


def test_the_manual_names_every_algorithm_and_parameter():
    page = (DOCS / "algorithms.md").read_text(encoding="utf-8")
    for name in registry.BUILT_IN:
        assert [
            word for word in (name, *registry.create(name, {}).parameters()) if f"`{word}`" not in page
        ] == []


@pytest.mark.parametrize(
    "source",
    [
        CONSTANT,
        CONSTANT.replace("return self", "pass"),
        CONSTANT.replace("train, seed", "train"),
        CONSTANT.replace("train, seed", "data, random_state"),
        CONSTANT.replace("class Model", "class Fitted")
        + dedent("""
        class Model:
            def __init__(self, level=3.0):
                self.level = level

            def fit(self, train, seed):
                return Fitted(self.level)
        """),
    ],
    ids=["self", "nothing", "no seed", "other names", "another object"],
)
def test_a_plain_class_may_return_its_model_in_any_way(own, source):
    algorithm = own(source, level=2)
    assert (algorithm.task, algorithm.is_users_code, algorithm.parameters()) == ("rating", True, {"level": 2})
    assert set(predictions(algorithm)) == {2}


def test_a_careless_class_is_repeatable_and_disturbs_nothing(own, capsys):
    careless = "print('hello'); train.matrix.data[:] = 0; self.level += np.random.rand()"
    algorithm = own(CONSTANT.replace("return self", careless))
    assert predictions(algorithm, 1)[0] == predictions(algorithm, 1)[0] != predictions(algorithm, 2)[0]
    assert TRAIN.matrix.data.all()
    assert capsys.readouterr().out == ""


def test_an_edit_changes_the_version_and_the_code_that_runs(own):
    before = own(CONSTANT)
    version = before.version()
    assert own(CONSTANT).version() == version
    after = own(CONSTANT.replace("3.0", "4.0"))
    assert after.version() != version
    assert set(predictions(after)) == {4}
    with pytest.raises(InputError, match="changed while it was in use"):
        predictions(before)


@pytest.mark.parametrize("statement", ["from helpers.deep import LEVEL", "from helpers.shallow import LEVEL"])
def test_editing_an_imported_file_changes_the_version_but_another_file_does_not(own, tmp_path, statement):
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers/__init__.py").touch()
    (tmp_path / "helpers/shallow.py").write_text("from .deep import LEVEL")
    (tmp_path / "helpers/deep.py").write_text("LEVEL = 1")
    source = CONSTANT.replace("return self", f"{statement}; self.level = LEVEL")
    version = own(source).version()
    assert set(predictions(own(source))) == {1}
    (tmp_path / "unrelated.py").write_text("LEVEL = 5")
    assert own(source).version() == version
    (tmp_path / "helpers/deep.py").write_text("LEVEL = 2.5")
    assert own(source).version() != version
    assert set(predictions(own(source))) == {2.5}


def test_each_config_gets_the_module_of_its_own_folder(tmp_path):
    algorithms = {}
    for level in (1, 2):
        (tmp_path / str(level)).mkdir()
        (tmp_path / str(level) / "mine.py").write_text(CONSTANT.replace("3.0", str(level)))
        algorithms[level] = registry.create("mine:Model", {}, tmp_path / str(level))
    assert {level: predictions(algorithm)[0] for level, algorithm in algorithms.items()} == {1: 1, 2: 2}


def test_another_process_can_be_handed_the_algorithm(own):
    script = (
        "import pickle, sys; a, t = pickle.load(sys.stdin.buffer); print(a.fit(t, 1).predict([0], [0])[0])"
    )
    handed = pickle.dumps((own(CONSTANT, level=2.5), TRAIN))
    assert float(subprocess.check_output([sys.executable, "-c", script], input=handed)) == 2.5


@pytest.mark.parametrize(
    ("source", "params", "message"),
    [
        ("\nimport no_such_library", {}, r"No module named 'no_such_library' \(.*mine.py, line 2\)"),
        ("class Model(:", {}, r"SyntaxError.*mine.py, line 1"),
        ("raise SystemExit(4)", {}, "importing 'mine' failed: SystemExit"),
        ("class Modle: pass", {}, "did you mean 'Modle'"),
        ("Model = 3", {}, "is not a class"),
        ("class Model: pass", {}, "has no method fit"),
        ("class Model:\n def fit(self, train, seed): return 1", {}, "must return a model with score_users"),
        ("class Model:\n def fit(self, train, seed): 1 / 0", {}, "ZeroDivisionError.*line 2.*task ="),
        ("class Model:\n def fit(self, train, seed): pass", {"k": 1}, "takes no 'params'"),
        (CONSTANT, {"levle": 1}, "did you mean 'level'"),
        (CONSTANT.replace("level=3.0", "level"), {}, "missing 1 required positional argument: 'level'"),
        (CONSTANT + "    score_users = predict", {}, "has both"),
        (CONSTANT + "    task = 'ratings'", {}, "has the task 'ratings'"),
    ],
)
def test_a_faulty_module_is_refused_with_the_cause(own, source, params, message):
    with pytest.raises(InputError, match=message):
        own(source, **params)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("absent:Model", "put absent.py beside the config"),
        ("mine.py:Model", "write 'my_module:MyModel'"),
        ("mine:", "names no class"),
        ("random:Model", "rename it"),
    ],
)
def test_a_faulty_reference_is_refused_with_the_remedy(tmp_path, use, message):
    (tmp_path / "random.py").write_text(CONSTANT)
    with pytest.raises(InputError, match=message):
        registry.create(use, {}, tmp_path)
    (tmp_path / "random.py").unlink()


def test_an_entry_point_adds_a_name_and_a_broken_one_spoils_no_listing(tmp_path, monkeypatch):
    (tmp_path / "plugged.py").write_text(
        CONSTANT.replace("class Model:", 'class Model:\n    """Always three."""')
    )
    (record := tmp_path / "plugged-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: plugged\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        "[cf4cf.algorithms]\nThree = plugged:Model\nBroken = absent:Model\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert {"Three", "Broken"} < set(registry.names())
    assert registry.describe("Three") == ("rating", "Always three.")
    assert "no module 'absent'" in registry.describe("Broken")[1]
    assert set(predictions(registry.create("Three", {"level": 4}))) == {4}


def test_a_surprise_subclass_takes_after_its_base(own):
    params = {"k": 5, "sim_options": {"name": "cosine", "user_based": False}}
    algorithm = own("import surprise\nclass Model(surprise.KNNWithMeans): pass", **params)
    base = registry.create("surprise.KNNWithMeans", params)
    np.testing.assert_array_equal(predictions(algorithm), predictions(base))
    assert algorithm.memory(Shape(10, 5000, 9000)) == base.memory(Shape(10, 5000, 9000))
    assert algorithm.search_space["k"] == Range(5, 200)
    assert "scikit-surprise" in algorithm.version()


def test_a_surprise_algorithm_from_scratch_is_asked_pair_by_pair_and_never_clipped(own):
    algorithm = own("""
        import surprise

        class Model(surprise.AlgoBase):
            def estimate(self, user, item):
                if item == 0:
                    raise surprise.PredictionImpossible
                return float("nan") if item == 1 else len(self.trainset.ur[user])
    """)
    table = predictions(algorithm).reshape(TRAIN.matrix.shape)
    np.testing.assert_allclose(table[:, 0], TRAIN.matrix.data.mean(), rtol=1e-6)
    assert np.isnan(table[:, 1]).all()
    np.testing.assert_array_equal(table[:, 2], TRAIN.user_counts)


def test_truncation_that_cannot_be_prevented_is_noted(own):
    source = (
        "import surprise\nclass Model(surprise.SlopeOne):\n def fit(self, data): return super().fit(data)"
    )
    assert "truncated" in own(source).fit(training_set_of(TRAIN.matrix * 0.5 + TRAIN.binary), 1).note
    assert not getattr(own(source).fit(TRAIN, 1), "note", "")


def test_an_implicit_subclass_takes_after_its_base_unless_it_recommends_in_its_own_way(own):
    plain = "from implicit.cpu.bpr import BayesianPersonalizedRanking as Base\nclass Model(Base):\n  pass\n"
    reverse = """
  def recommend(self, userid, user_items, **options):
    items, scores = super().recommend(userid, user_items, **options)
    return items[::-1], scores[::-1]
"""
    expected = scores(registry.create("implicit.BPR", {"factors": 4}))
    assert own(plain).task == "ranking"
    np.testing.assert_array_equal(scores(own(plain, factors=4)), expected)
    np.testing.assert_array_equal(scores(own(plain + reverse, factors=4)).argsort(), (-expected).argsort())


def test_a_short_list_keeps_its_ties_and_drops_its_padding(own):
    algorithm = own("""
        from implicit.nearest_neighbours import CosineRecommender

        class Model(CosineRecommender):
            def recommend(self, userid, user_items):
                return [4, 2, 7, 9, -1], [-1.0, -2.0, -2.0, -3.4028234663852886e38, 0.0]
    """)
    row = scores(algorithm)[0]
    assert row[4] > row[2] == row[7] > row[9] == row[0] == row[-1]
