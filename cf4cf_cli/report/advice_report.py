"""The advisor's answer as a page, from the values that `recommend --json` prints."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from cf4cf_cli.datasets.timeline import Window, parse_time, show_window
from cf4cf_cli.report.exhibits import Chart, Table, numbers, words
from cf4cf_cli.report.page import render
from cf4cf_cli.report.wording import metric_name, percent, score
from cf4cf_cli.units import show_duration
from cf4cf_cli.wording import counted, listed

Advice = dict[str, Any]
MOST_CANDIDATES = 10


def write_advice(advice: Advice, path: Path) -> None:
    page = render(
        "advice.html",
        algorithm=advice["algorithm"],
        scope=_scope(advice["data"]),
        answer=_answer(advice),
        evidence=[
            it
            for it in (_gain(advice), _test_rows(advice), *advice["why"], _ties(advice), _fit_time(advice))
            if it
        ],
        config=yaml.safe_dump(
            [advice["config"]], sort_keys=False, allow_unicode=True, default_flow_style=None
        ).strip(),
        notes=[*advice["notes"], *_failures(advice)],
        ranking=_ranking(advice),
        scores=_scores(advice),
        timeline=_timeline(advice),
        protocol=[*advice["protocol"], *_trials(advice)],
        reading=advice["reading"],
        method=_method(advice),
    )
    path.write_text(page, encoding="utf-8", newline="")


def _scope(data: dict[str, Any]) -> str:
    rows = "ratings" if data["feedback"] == "explicit" else "pairs"
    users, items = counted(data["users"], "user"), counted(data["items"], "item")
    return f"For {data['ratings']:,} {rows} of {users} and {items}."


def _answer(advice: Advice) -> str:
    metric, measured = metric_name(advice["metric"]), advice["score"]
    if measured is None:
        return f"It is expected to do best on {metric}, but has no score on rows kept back from the choice."
    return (
        f"It scores {score(measured['value'])} on {metric} (95% interval {score(measured['low'])} to "
        f"{score(measured['high'])}, over {counted(advice['test_users'], 'user')})."
    )


def _test_rows(advice: Advice) -> str:
    return (
        f"The test rows played no part in the choice: they are {advice['tested_on']}."
        if advice["score"]
        else ""
    )


def _gain(advice: Advice) -> str:
    baseline = advice["baseline"]
    if baseline is None:
        return ""
    if baseline["config"] == advice["config"]:
        return "The pick is the simple baseline itself."
    gain, named = baseline["gain"], f"the strongest trivial method, {baseline['algorithm']}"
    if gain is None:
        return f"By comparison, {named}, scores {score(baseline['score'])}."
    verdict = "within noise" if gain["low"] <= 0 <= gain["high"] else "beyond noise"
    return (
        f"That is {percent(abs(gain['value']))} {'worse' if gain['value'] < 0 else 'better'} than {named}, "
        f"at {score(baseline['score'])}. The difference is {verdict}."
    )


def _ties(advice: Advice) -> str:
    tied = [candidate["algorithm"] for candidate in advice["ranking"][1:] if candidate["ties"]]
    return f"The trials could not tell it from {listed(tied)}." if tied else ""


def _fit_time(advice: Advice) -> str:
    seconds = advice["fit_seconds"]
    return (
        "" if seconds is None else f"Fitting it on all the data should take about {show_duration(seconds)}."
    )


def _failures(advice: Advice) -> list[str]:
    failed = (candidate for candidate in advice["ranking"] if candidate["basis"] == "failed")
    return [f"{candidate['algorithm']} failed: {candidate['reason']}" for candidate in failed]


def _ranking(advice: Advice) -> Table:
    rows = pd.DataFrame(advice["ranking"])
    untried = (rows["basis"] == "predicted") & (rows["basis"] == "measured").any() & (rows.index > 0)
    is_worse = (
        ~untried
        & (rows.index >= MOST_CANDIDATES)
        & (rows["algorithm"] != (advice["baseline"] or {}).get("algorithm"))
    )
    rows = rows[~untried & ~is_worse].reset_index(drop=True)
    is_pick = rows.index == 0
    basis = [
        counted(trials, "trial") if basis == "measured" else basis
        for basis, trials in zip(rows["basis"], rows["trials"], strict=True)
    ]
    names = rows["algorithm"].mask(rows["ties"] & ~is_pick, rows["algorithm"] + " ≈")
    columns = [
        words("Algorithm", names, is_pick),
        words("Basis", [it.replace(" ", "\xa0") for it in basis]),
        numbers("In trials", rows["score"], score),
        numbers("Against the pick", -rows["behind"].astype(float).mask(is_pick), "{:+z.1%}".format),
        numbers("Fit time", rows["fit_seconds"], show_duration),
    ]
    keys = {
        "≈ marks a difference from the pick that is within noise.": (rows["ties"] & ~is_pick).any(),
        "A score in trials is over a candidate's own trials, and not comparable with the final score.": any(
            columns[2].cells
        ),
        "The difference from the pick allows for that, and for luck.": any(columns[3].cells),
        f"{counted(is_worse.sum(), 'more candidate')} did worse.": is_worse.any(),
        f"{counted(untried.sum(), 'more candidate')} promised too little to be tried.": untried.any(),
    }
    caption = " ".join(["The pick comes first.", *(key for key, is_needed in keys.items() if is_needed)])
    return Table("ranking", "Candidates", caption, columns, rows)


def _scores(advice: Advice) -> Table | None:
    """The pick beside the baseline: on each metric, for each kind of user, and in each window."""
    baseline = advice["baseline"]
    if advice["score"] is None or baseline is None:
        return None
    both = (advice, baseline)
    rows = [
        (metric_name(name), advice["test_users"], *(it["metrics"][name]["value"] for it in both))
        for name in advice["metrics"]
    ]
    for key, label in ("returning_users", "returning users"), ("new_users", "new users"):
        if 0 < advice[key]["share"] < 1:
            label = f"{metric_name(advice['metric'])}, {label} ({advice[key]['share']:.0%})"
            rows.append((label, advice[key]["users"], *(it[key]["score"]["value"] for it in both)))
    for own, other in (
        zip(advice["windows"], baseline["windows"], strict=True) if len(advice["windows"]) > 1 else ()
    ):
        rows.append(
            (f"{metric_name(advice['metric'])}, {_dates([own])}", own["users"], own["score"], other["score"])
        )
    table = pd.DataFrame(rows, columns=["measure", "users", "pick", "baseline"])
    columns = [
        words("On the test rows", table["measure"]),
        numbers("Users", table["users"]),
        numbers(advice["algorithm"], table["pick"], score),
    ]
    if baseline["config"] != advice["config"]:
        columns.append(numbers(baseline["algorithm"], table["baseline"], score))
    return Table("scores", "Scores", "", columns, table)


def _timeline(advice: Advice) -> str:
    """Activity over time with the windows marked, and each candidate's score by window, as SVG."""
    if not advice["activity"] or not (advice["trial_windows"] or advice["windows"]):
        return ""
    from cf4cf_cli.report.figures.backtest import backtest
    from cf4cf_cli.report.gallery import draw, for_a_page

    tested = {advice["algorithm"]: advice["windows"]}
    if advice["baseline"]:
        tested.setdefault(advice["baseline"]["algorithm"], advice["baseline"]["windows"])
    by_name = {
        it["algorithm"]: it["windows"] + tested.get(it["algorithm"], [])
        for it in advice["ranking"]
        if it["windows"]
    }
    by_name = {name: by_name[name] for name in dict.fromkeys([*tested, *by_name]) if name in by_name}
    chart = Chart(
        "backtest",
        "",
        "",
        partial(
            backtest,
            advice["activity"],
            advice["trial_windows"],
            advice["windows"],
            by_name,
            metric_name(advice["metric"]),
        ),
    )
    return for_a_page(draw(chart, chart.name))


def _trials(advice: Advice) -> list[str]:
    if not (windows := advice["trial_windows"]):
        return []
    return [
        f"The trials used {counted(len(windows), 'earlier window')} ({_dates(windows)}), "
        "each trained on all the rows before it."
    ]


def _dates(windows: list[dict[str, Any]]) -> str:
    return show_window(Window(parse_time(windows[0]["start"]), parse_time(windows[-1]["end"])))


def _method(advice: Advice) -> list[str]:
    """Why the search stopped, and on what sample it ran, are among the advisor's notes."""
    sentences = [
        f"The search took {counted(advice['trials'], 'trial')} and {show_duration(advice['seconds'])}."
    ]
    if advice["similar"]:
        sentences.append(f"The nearest known datasets are {listed(advice['similar'], most=5)}.")
    return sentences
