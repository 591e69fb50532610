"""The intervals, in seeded simulations in which the truth is known."""

import numpy as np
import pytest

from cf4cf_cli.baselevel.estimates import UserScores

REPEATS = 1000


def simulate(rng, users, windows, rate):
    """A pick that is twice as good as a baseline. A user's luck lasts over the windows, and helps both."""
    luck = rng.gamma(2, 0.5, (users, 1))
    draws, sizes = rng.random((2, users, windows))
    draws = [draws, np.where(rng.random(draws.shape) < 0.5, draws, rng.random(draws.shape))]
    codes, ones = np.repeat(np.arange(users), windows), np.ones(users * windows)
    return [
        UserScores("ndcg@10", codes, ones == 0, (sizes * (draw < chance * luck)).ravel(), ones)
        for draw, chance in zip(draws, (rate, rate / 2), strict=True)
    ]


@pytest.mark.parametrize(("users", "windows", "rate"), [(1000, 1, 0.2), (150, 4, 0.15), (1500, 1, 0.03)])
def test_intervals_cover_the_truth_about_95_times_in_100(users, windows, rate):
    rng, covered = np.random.default_rng(0), np.zeros(3)
    for _ in range(REPEATS):
        pick, baseline = simulate(rng, users, windows, rate)
        estimates = pick.estimate(), pick.lead_over(baseline), pick.gain_over(baseline)
        covered += [
            it.low <= truth <= it.high for it, truth in zip(estimates, (rate / 2, rate / 4, 1), strict=True)
        ]
    assert covered / REPEATS == pytest.approx(0.95, abs=0.02)


def test_the_gains_interval_matches_a_bootstrap_in_which_the_baseline_varies_too():
    rng = np.random.default_rng(1)
    pick, baseline = simulate(rng, 3000, 1, 0.2)
    samples = rng.integers(0, 3000, (2000, 3000))
    gains = pick.totals[samples].mean(axis=1) / baseline.totals[samples].mean(axis=1) - 1
    gain = pick.gain_over(baseline)
    assert [gain.low, gain.high] == pytest.approx(np.quantile(gains, [0.025, 0.975]), abs=0.03)
