"""Advice and comparisons on one screen."""

import json
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cf4cf_cli.advisor.advice import Advice, Candidate
from cf4cf_cli.advisor.scorecards import Segment, WindowScore
from cf4cf_cli.baselevel.estimates import Estimate
from cf4cf_cli.datasets.timeline import Window, parse_time, show_window
from cf4cf_cli.units import show_duration
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    from cf4cf_cli.advisor.comparison import Comparison, Entry

WIDTH = 100
MOST_RUNNERS_UP, MOST_WINDOWS = 5, 6
_LONGEST_VALUE = 30


def advice_text(advice: Advice) -> str:
    data = advice.data
    size = ", ".join(counted(data[f"{noun}s"], noun) for noun in ("user", "item"))
    facts = [
        ("Parameters", _parameters(advice.params)),
        ("Why", " ".join(advice.why)),
        *_scores(advice),
        ("Fit time", f"about {show_duration(advice.fit_seconds)} on one core"),
        *_config(advice),
    ]
    windows = advice.trial_windows
    search = f"{counted(advice.trials, 'trial')}"
    if windows:
        search += f" on {counted(len(windows), 'earlier window')} ({_span(windows)})"
    context = [
        ("Data", f"{size}, {counted(data['ratings'], 'pair')}"),
        *(("", line) for line in advice.reading),
        ("Most like", ", ".join(advice.similar)),
        ("Search", f"{search}, {show_duration(advice.seconds)} in all"),
        *(("Note", note) for note in advice.notes),
    ]
    return _blocks([f"Use {advice.algorithm}"], _labelled(facts), _runners_up(advice), _labelled(context))


def comparison_text(comparison: "Comparison") -> str:
    metric, others = comparison.metric, comparison.metrics[1:]
    scored = [it for it in comparison.results if it.score]
    segments = {
        label: key
        for label, key in (("returning", "returning_users"), ("new", "new_users"))
        if scored and scored[0].new_users and 0 < scored[0].new_users.share < 1
    }

    def row(entry: "Entry") -> list[str]:
        if entry.score is None:
            return [entry.name, "failed", *[""] * (2 + len(segments) + len(others))]
        return [
            entry.name,
            f"{entry.score.value:.4f}",
            f"{entry.score.low:.4f} to {entry.score.high:.4f}",
            _gain(entry.gain) if entry.gain else "",
            *(f"{getattr(entry, key).score.value:.4f}" for key in segments.values()),
            *(_figure(name, entry.metrics[name]) for name in others),
        ]

    header = ["", metric, "95% interval", "against the best", *segments, *others]
    users = counted(comparison.test_users, "user")
    if segments and scored[0].new_users:
        users += f", {scored[0].new_users.share:.0%} of them new"
    context = [
        ("Tested on", f"{comparison.tested_on}; {users}"),
        *(("", line) for line in comparison.protocol[1:]),
        *(("" if number else "Data", line) for number, line in enumerate(comparison.reading)),
        *(("Note", note) for note in comparison.notes),
    ]
    rows = [header, *map(row, comparison.results)]
    if len(scored) == 1:  # there is nothing to set against the best
        rows = [it[:3] + it[4:] for it in rows]
    table = _aligned(rows, "<" + ">" * (len(rows[0]) - 1))
    return _blocks(textwrap.wrap(comparison.verdict, WIDTH), table, _labelled(context))


def _parameters(params: dict[str, Any]) -> str:
    """Without those that are left to a library, and those too long to read."""
    shown = {
        key: f"({_parameters(value)})" if isinstance(value, dict) else str(value)
        for key, value in params.items()
        if value not in (None, {})
    }
    return ", ".join(f"{key} {value}" for key, value in shown.items() if len(value) <= _LONGEST_VALUE)


def _config(advice: Advice) -> list[tuple[str, str]]:
    """What to give `fit` for the same model, beside the reading options."""
    if len(config := json.dumps(advice.config)) > 3 * WIDTH:
        return [("Config", "too long to show; --json and --save have it")]
    settings = advice.settings
    flags = [
        f"--{key} {settings[key]}"
        for key, default in (("horizon", None), ("positives", "liked"), ("seed", 1))
        if settings[key] != default
    ] + ["--include-seen"] * (not settings["exclude_seen"])
    return [("Config", config), ("", f"with {' '.join(flags)}" if flags else "")]


def _scores(advice: Advice) -> list[tuple[str, str]]:
    score, baseline = advice.score, advice.baseline
    if score is None:
        return [(advice.metric, f"not measured; the test would be on {advice.tested_on}")]
    interval = f"95% interval {score.low:.4f} to {score.high:.4f}"
    others = (f"{name} {_figure(name, it)}" for name, it in advice.metrics.items() if name != advice.metric)
    lines = [
        (advice.metric, f"{score.value:.4f} ({interval}), over {counted(advice.test_users, 'user')}"),
        ("", _segments(advice.returning_users, advice.new_users)),
        ("", ", ".join(others)),
        ("Tested on", f"{advice.tested_on}; these rows played no part in the choice"),
    ]
    if 1 < len(advice.windows) <= MOST_WINDOWS:
        lines.append(
            (
                "By window",
                ", ".join("none" if it.score is None else f"{it.score:.4f}" for it in advice.windows),
            )
        )
    if baseline and baseline.config == advice.config:
        lines.append(("Gain", "none: the pick is the simple baseline itself"))
    elif baseline:
        gain = f"{_gain(baseline.gain)} " if baseline.gain else ""
        lines.append(("Gain", f"{gain}over {baseline.in_words}, which scores {baseline.score:.4f}"))
    return lines


def _segments(returning: Segment | None, new: Segment | None) -> str:
    if not (returning and returning.score and new and new.score):
        return "all of them are new" if new and new.score else ""
    return (
        f"{returning.score.value:.4f} for returning users ({returning.share:.0%}), "
        f"{new.score.value:.4f} for new ones ({new.share:.0%})"
    )


def _runners_up(advice: Advice) -> list[str]:
    others = advice.ranking[1:]
    tried = [it for it in others if it.basis != "predicted"] if advice.selector == "race" else others
    rows = [
        [it.algorithm, _standing(it), show_duration(it.fit_seconds), _evidence(it, advice)]
        for it in (tried if advice.trials else others)[:MOST_RUNNERS_UP]
    ]
    expected = "expected" * any(row[1] for row in rows)  # only the race says by how much
    return _aligned([["Runners-up", expected, "fit time", "evidence"], *rows], "<>><") if rows else []


def _standing(candidate: Candidate) -> str:
    if candidate.behind is None:
        return ""
    if abs(candidate.behind) < 0.0005:
        return "level"
    return f"{abs(candidate.behind):.1%} {'behind' if candidate.behind > 0 else 'ahead'}"


def _evidence(candidate: Candidate, advice: Advice) -> str:
    if candidate.basis == "failed":
        return textwrap.shorten(f"failed: {candidate.reason}", WIDTH // 2)
    if candidate.basis == "predicted":
        return "only predicted"
    runs = counted(candidate.trials, "window" if candidate.windows else "fold")
    return runs + ", within noise of the pick" * candidate.ties


def _span(windows: Sequence[WindowScore]) -> str:
    return show_window(Window(parse_time(windows[0].start), parse_time(windows[-1].end)))


def _gain(gain: Estimate) -> str:
    return f"{gain.value:+.1%} ({gain.low:+.1%} to {gain.high:+.1%})"


def _figure(metric: str, estimate: Estimate) -> str:
    return format(estimate.value, {"coverage": ".1%", "novelty": ".1f"}.get(metric.partition("@")[0], ".4f"))


def _aligned(rows: list[list[str]], sides: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  "
        + "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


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
        if text
    ]


def _blocks(*blocks: list[str]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)
