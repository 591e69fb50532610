"""The advisor's answer as a one-screen page, from the values that `recommend --json` prints."""

from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from cf4cf_cli.errors import InputError
from cf4cf_cli.report.exhibits import Table, numbers, words
from cf4cf_cli.report.page import render
from cf4cf_cli.report.wording import listed, metric_name, percent, score
from cf4cf_cli.units import show_duration
from cf4cf_cli.wording import counted

Advice = dict[str, Any]


def write_advice(advice: Advice, path: Path) -> None:
    page = render(
        "advice.html",
        algorithm=advice["algorithm"],
        scope=_scope(advice["data"]),
        answer=_answer(advice),
        evidence=[sentence for sentence in (_gain(advice), _ties(advice), _fit_time(advice)) if sentence],
        config=yaml.safe_dump([advice["config"]], sort_keys=False, allow_unicode=True).strip(),
        notes=[*advice["notes"], *_failures(advice)],
        ranking=_ranking(advice),
        method=_method(advice),
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place for it") from None


def _scope(data: dict[str, Any]) -> str:
    rows = "ratings" if data["feedback"] == "explicit" else "interactions"
    users, items = counted(data["users"], "user"), counted(data["items"], "item")
    return f"For {data['ratings']:,} {rows} by {users} on {items}."


def _answer(advice: Advice) -> str:
    metric, measured = metric_name(advice["metric"]), advice["score"]
    if measured is None:
        return f"It is expected to do best on {metric}, but has no score on rows kept back from the choice."
    return (
        f"It scores {score(measured['value'])} on {metric} (95% interval {score(measured['low'])} to "
        f"{score(measured['high'])}, over {counted(advice['test_users'], 'user')}). The test rows played no "
        f"part in the choice: they are {advice['tested_on']}."
    )


def _gain(advice: Advice) -> str:
    baseline = advice["baseline"]
    if baseline is None:
        return ""
    if baseline["algorithm"] in (advice["algorithm"], advice["config"].get("use")):
        return "The pick is the simple baseline itself."
    gain, named = baseline["gain"], f"the baseline, {baseline['algorithm']}"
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
    is_pick = rows.index == 0
    basis = [
        counted(trials, "trial") if basis == "measured" else basis
        for basis, trials in zip(rows["basis"], rows["trials"], strict=True)
    ]
    names = rows["algorithm"].mask(rows["ties"] & ~is_pick, rows["algorithm"] + " ≈")
    columns = [
        words("Algorithm", names, is_pick),
        words("Basis", basis),
        numbers("In trials", rows["score"], score),
        numbers("Behind", rows["behind"].mask(is_pick), percent),
        numbers("Fit time", rows["fit_seconds"], show_duration),
    ]
    keys = {
        "≈ marks a difference from the pick that is within noise.": (rows["ties"] & ~is_pick).any(),
        "A score in trials is not comparable with the final score.": any(columns[2].cells),
        "Behind is the share of the pick's score that it is expected to lose.": any(columns[3].cells),
        "Below zero, it may do better.": (rows["behind"].astype(float) < 0).any(),
    }
    caption = " ".join(["The pick comes first.", *(key for key, is_needed in keys.items() if is_needed)])
    return Table("ranking", "All candidates", caption, columns, rows)


def _method(advice: Advice) -> list[str]:
    """Why the search stopped, and on what sample it ran, are among the advisor's notes."""
    sentences = [
        f"The search took {counted(advice['trials'], 'trial')} and {show_duration(advice['seconds'])}."
    ]
    if advice["similar"]:
        sentences.append(f"The nearest known datasets are {listed(advice['similar'], most=5)}.")
    return sentences
