import os
import signal
import tempfile

import numpy as np
import pandas as pd
import pytest

import cf4cf_cli
from cf4cf_cli.advisor.trials import TrialRunner
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.errors import InputError


def dated(frame, days):
    return frame.assign(date=pd.Timestamp("2026-01-01") + pd.to_timedelta(days, "D"))


def test_buying_again_is_never_advised_without_a_trial(frame):
    log = dated(frame, np.arange(len(frame)) % 50)
    advice = cf4cf_cli.recommend(log, budget=0, exclude_seen=False, split="temporal")
    assert advice.config["use"] != "BuyAgain"
    assert any("No test row repeats" in note for note in advice.notes)


def test_times_too_coarse_for_a_second_cut_still_give_trials(frame):
    advice = cf4cf_cli.recommend(dated(frame, (np.arange(len(frame)) % 20 == 0) * 1))
    assert (advice.split, advice.ranking[0].basis) == ("temporal", "measured")


def test_a_cut_through_equal_times_is_refused(frame):
    with pytest.raises(InputError, match="share one time"):
        cf4cf_cli.recommend(dated(frame, 0), split="temporal")


def test_a_test_file_that_only_repeats_the_training_rows_gives_no_score(advise, file):
    advice = advise(file, "--test", file)
    assert advice["score"] is None
    assert "too small" in advice["notes"][0]


def test_a_budget_that_allows_no_trial_says_that_the_pick_is_predicted(frame, monkeypatch):
    monkeypatch.setattr(TrialRunner, "run", lambda *_: False)
    advice = cf4cf_cli.recommend(frame, budget="10m")
    assert "only predicted" in advice.notes[0]


def test_ctrl_c_before_any_trial_says_that_the_pick_is_predicted(frame, monkeypatch):
    monkeypatch.setattr(TrialRunner, "run", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    advice = cf4cf_cli.recommend(frame, budget="10m")
    assert advice.stopped == "interrupted"
    assert "only predicted" in advice.notes[0]


def test_termination_leaves_no_copy_of_the_data(cf4cf, file, tmp_path, monkeypatch):
    run = TrialRunner.run

    def terminate_after(*words):
        run(*words)
        assert list(tmp_path.glob("cf4cf-*"))
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(TrialRunner, "run", terminate_after)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cf4cf("recommend", file, "--budget", "10m", status=1)
    assert not list(tmp_path.glob("cf4cf-*"))


def test_a_read_only_folder_is_refused_before_the_trials(cf4cf, file, tmp_path):
    (folder := tmp_path / "kept").mkdir(mode=0o500)
    if os.access(folder, os.W_OK):
        pytest.skip("this user may write anywhere")
    assert "read-only" in cf4cf("recommend", file, "--output", folder / "lists.csv", status=2).stderr


def test_the_python_interface_names_a_fault_in_one_line(frame):
    with pytest.raises(InputError, match=r"^budget: 'soon' is not a duration.*$"):
        cf4cf_cli.recommend(frame, budget="soon")
    with pytest.raises(InputError, match="needs explicit ratings"):
        cf4cf_cli.top_n(frame[["user", "item"]], "UIB")


def test_listed_ratings_are_on_the_files_own_scale(frame):
    stars, percents = (cf4cf_cli.top_n(frame.assign(rating=frame.rating * k), "UIB") for k in (1, 20))
    assert stars.score.between(1, 5).all()
    assert np.allclose(percents.score, 20 * stars.score)


def test_a_score_that_rests_on_a_few_hits_is_called_rough(advise, tmp_path):
    rows = Recipe(users=1500, items=1500, ratings=9000, skew=0, loyalty=0, feedback="events").generate()
    pd.DataFrame({"user": rows.users, "item": rows.items}).to_csv(tmp_path / "noise.csv", index=False)
    advice = advise(tmp_path / "noise.csv")
    assert advice["test_users"] > 100
    assert any("rough" in note for note in advice["notes"])
