"""The figure of a backtest: a log's activity with its windows marked, and the scores in each window."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cf4cf_cli.datasets.timeline import DAY, parse_time
from cf4cf_cli.report.figures.canvas import BLUE, GREY, PALETTE, RED, look, panels

Windows = Sequence[Mapping[str, Any]]  # each has `start`, `end` and `score`
_MOST_TICKS = 5
_OTHER = {"color": "#b4bac4", "marker": ".", "linewidth": 0.8}


def backtest(
    activity: Mapping[str, list], trials: Windows, tests: Windows, by_name: Mapping[str, Windows], metric: str
) -> Figure:
    looks = {name: look(number) if number < len(PALETTE) else _OTHER for number, name in enumerate(by_name)}
    legend = [*list(looks.items())[: len(PALETTE)], *[("others", _OTHER)] * (len(looks) > len(PALETTE))]
    figure, (left, right) = panels(["Rows over time", f"{metric} by window"], 170, legend=legend)
    edges = _days(activity["edges"])
    left.stairs(activity["rows"], edges, fill=True, color=GREY, linewidth=0)
    step = (parse_time(activity["edges"][1]) - parse_time(activity["edges"][0])) / DAY
    left.set_ylabel(f"rows in {step:g} d" if step >= 1 else f"rows in {24 * step:.3g} h")
    locator = dates.AutoDateLocator(minticks=3, maxticks=_MOST_TICKS + 1)
    left.xaxis.set(
        major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, show_offset=False)
    )
    left.set_xlabel("UTC; the trials' windows are blue, and the test's red")
    left.set_xlim(edges[0], edges[-1])
    starts = [window["start"] for window in (*trials, *tests)]
    for windows, colour in (trials, BLUE), (tests, RED):
        for window in windows:
            start, end = _days([window["start"], window["end"]])
            _shade(left, start, end, colour)
            _shade(
                right, starts.index(window["start"]) - 0.5, starts.index(window["start"]) + 0.5, colour, 0.07
            )
    for order, (name, windows) in enumerate(by_name.items()):
        scores = {it["start"]: it["score"] for it in windows if it["score"] is not None}
        right.plot(
            [scores.get(start, np.nan) for start in starts], **looks[name], zorder=100 - order, clip_on=False
        )
    places = range(len(starts) - 1, -1, -max(1, -(-len(starts) // _MOST_TICKS)))
    is_daily = len({start[:10] for start in starts}) == len(starts)
    right.set_xticks(places, [starts[it][:10] if is_daily else starts[it][5:16] for it in places])
    right.set(xlim=(-0.5, len(starts) - 0.5), xlabel="start of the window", ylabel=metric)
    right.set_ylim(bottom=0)
    right.set_facecolor("none")
    return figure


def _shade(axes: Axes, start: float, end: float, colour: str, alpha: float = 0.22) -> None:
    axes.axvspan(start, end, facecolor=colour, alpha=alpha, edgecolor="white", linewidth=1)


def _days(times: Sequence[str]) -> np.ndarray:
    return dates.date2num(np.array([parse_time(time) for time in times], "datetime64[us]"))
