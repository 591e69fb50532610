"""The advice on one screen."""

import json
import textwrap
from typing import Any

from cf4cf_cli.advisor.advice import Advice, Candidate
from cf4cf_cli.datasets.reading import Reading
from cf4cf_cli.units import show_duration
from cf4cf_cli.wording import counted

WIDTH = 100
NEAREST_SHOWN, MOST_SHOWN = 4, 7  # of the runners-up


def advice_text(advice: Advice, reading: Reading) -> str:
    data = advice.data
    size = ", ".join(counted(data[f"{noun}s"], noun) for noun in ("user", "item"))
    facts = [
        ("Parameters", _parameters(advice.params) or "none"),
        *_scores(advice),
        ("Fit time", f"about {show_duration(advice.fit_seconds)} on one core"),
        ("Config", json.dumps(advice.config)),
    ]
    context = [
        ("Data", f"{size}, {counted(data['ratings'], 'pair')}"),
        *(("", line) for line in reading.describe()),
        ("Most like", ", ".join(advice.similar)),
        (
            "Search",
            f"{counted(advice.trials, 'trial')} among {counted(len(advice.ranking), 'candidate')}, "
            f"{show_duration(advice.seconds)} in all",
        ),
        *(("Note", note) for note in advice.notes),
    ]
    blocks = [[f"Use {advice.algorithm}"], _labelled(facts), _runners_up(advice), _labelled(context)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _parameters(params: dict[str, Any]) -> str:
    """Without those that are left to a library."""
    return ", ".join(
        f"{key} ({_parameters(value)})" if isinstance(value, dict) else f"{key} {value}"
        for key, value in params.items()
        if value is not None
    )


def _scores(advice: Advice) -> list[tuple[str, str]]:
    score, baseline = advice.score, advice.baseline
    if score is None:
        return [(advice.metric, f"not measured; the test would be on {advice.tested_on}")]
    lines = [
        (
            advice.metric,
            f"{score.value:.4f} (95% interval {score.low:.4f} to {score.high:.4f}), "
            f"over {counted(advice.test_users, 'user')}",
        ),
        ("Tested on", f"{advice.tested_on}; these rows played no part in the choice"),
    ]
    if baseline and baseline.algorithm == advice.config["use"]:
        lines.append(("Gain", "none: the pick is the simple baseline itself"))
    elif baseline:
        gain = (
            baseline.gain
            and f"{baseline.gain.value:+.1%} ({baseline.gain.low:+.1%} to {baseline.gain.high:+.1%}) "
        )
        lines.append(("Gain", f"{gain or ''}over {baseline.in_words}, which scores {baseline.score:.4f}"))
    return lines


def _runners_up(advice: Advice) -> list[str]:
    others = advice.ranking[1:]
    # What was measured is worth showing, even where predicted candidates rank higher.
    worth_showing = [
        it for place, it in enumerate(others) if place < NEAREST_SHOWN or it.basis != "predicted"
    ]
    shown = worth_showing[:MOST_SHOWN]
    if not shown:
        return []
    width = max(len("Runners-up"), *(len(candidate.algorithm) for candidate in shown))
    rows = [("Runners-up", "behind by", "fit time", "evidence")]
    for it in shown:
        behind = "" if it.behind is None else f"{it.behind:z.1%}"
        rows.append((it.algorithm, behind, show_duration(it.fit_seconds), _evidence(it, advice)))
    return [f"  {name:<{width}}  {behind:>9}  {fit:>8}  {evidence}" for name, behind, fit, evidence in rows]


def _evidence(candidate: Candidate, advice: Advice) -> str:
    if candidate.basis == "failed":
        return textwrap.shorten(f"failed: {candidate.reason}", WIDTH // 2)
    if candidate.basis == "predicted":
        return "only predicted" + ", may beat the pick" * ((candidate.behind or 0) < 0)
    where = "" if advice.selector == "race" else " of a 10% sample"
    return f"measured on {counted(candidate.trials, 'fold')}{where}{', ties with the pick' * candidate.ties}"


def _labelled(lines: list[tuple[str, str]]) -> list[str]:
    width = max(10, *(len(label) for label, _ in lines))
    return [
        textwrap.fill(
            text,
            WIDTH,
            initial_indent=f"  {label:<{width}}  ",
            subsequent_indent=" " * (width + 4),
            break_on_hyphens=False,
            break_long_words=False,
        )
        if label != "Config"  # one line, so that it can be pasted
        else f"  {label:<{width}}  {text}"
        for label, text in lines
    ]
