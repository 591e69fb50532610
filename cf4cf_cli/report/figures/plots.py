"""Figures on axes, with a panel for each metric: curves, bars, intervals, and regret against cost."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

from cf4cf_cli.report.figures.canvas import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    LINE,
    Look,
    label,
    look,
    panels,
    text_width,
    widest,
)

_LABEL_SIZE = 8
_HALF_LINE = 5
_CLEARANCE = np.array([5.5, 3.5])  # round a point, which its own label just keeps
_RISES = (0, 11, -11, 22, -22, 33, -33, 44, -44, 55, -55, 66, -66)


class Curve(NamedTuple):
    name: str
    look: Look
    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None


def curves(
    by_panel: Mapping[str, Sequence[Curve]], x_label: str, y_label: str, x_ticks: Sequence[float] = ()
) -> Figure:
    """Without `x_ticks`, x counts something."""
    legend = {curve.name: curve.look for drawn in by_panel.values() for curve in drawn}
    height = 200 if len(by_panel) == 1 else 160
    figure, all_axes = panels(list(by_panel), height, legend=list(legend.items()))
    for axes, drawn in zip(all_axes, by_panel.values(), strict=True):
        for curve in drawn:
            if curve.band:
                axes.fill_between(curve.x, *curve.band, color=curve.look["color"], alpha=0.13, linewidth=0)
            axes.plot(curve.x, curve.y, markevery=1 + len(curve.x) // 16, **curve.look)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
        if x_ticks:
            axes.set_xticks(x_ticks)
        axes.grid(axis="y")
    return figure


def bars(by_panel: Mapping[str, pd.Series], x_label: str) -> Figure:
    """Each series has the names as its index."""
    names = {title: list(values.index) for title, values in by_panel.items()}
    figure, all_axes = _named_rows(names, x_label, LINE)
    for axes, values in zip(all_axes, by_panel.values(), strict=True):
        axes.barh(np.arange(len(values)), values, height=0.68, color=BLUE)
    return figure


def intervals(by_panel: Mapping[str, pd.DataFrame], x_label: str) -> Figure:
    """Each table has `name`, `mean`, `low`, `high` and `series`. A name's series share its row."""
    series = dict.fromkeys(name for table in by_panel.values() for name in table["series"])
    looks: dict[str, Look] = {name: look(number) | {"linestyle": ""} for number, name in enumerate(series)}
    names = {title: list(table["name"].unique()) for title, table in by_panel.items()}
    figure, all_axes = _named_rows(names, x_label, LINE + 3 * len(series), list(looks.items()))
    for axes, (title, table) in zip(all_axes, by_panel.items(), strict=True):
        for number, (name, its_look) in enumerate(looks.items()):
            rows = table[table["series"] == name]
            y = pd.Index(names[title]).get_indexer(rows["name"]) + 0.32 * (number - (len(looks) - 1) / 2)
            axes.hlines(y, rows["low"], rows["high"], color=its_look["color"], linewidth=1.2)
            axes.plot(rows["mean"], y, **its_look)
    return figure


def _named_rows(
    names: Mapping[str, list[str]], x_label: str, row_height: float, legend: Sequence[tuple[str, Look]] = ()
) -> tuple[Figure, list[Axes]]:
    labels = [[label(name) for name in panel] for panel in names.values()]
    rows = max(map(len, labels))
    left = min(max(map(widest, labels)), 280) + 12
    figure, all_axes = panels(list(names), rows * row_height, left, legend)
    for axes, its_labels in zip(all_axes, labels, strict=True):
        axes.set(xlabel=x_label, ylim=(rows - 0.5, -0.5), yticks=[])
        for row, text in enumerate(its_labels):  # a third of the time that ticks take
            axes.text(-0.02, row, text, ha="right", va="center", transform=axes.get_yaxis_transform())
        axes.xaxis.set_major_locator(MaxNLocator(5 if left < 160 else 3, steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
    return figure, all_axes


def on_front(points: pd.DataFrame) -> np.ndarray:
    """Which points have no rival that is as good on both counts, and better on one."""
    values = points[["cost", "regret"]].to_numpy()
    return ~((values[:, None] >= values).all(axis=2) & (values[:, None] > values).any(axis=2)).any(axis=1)


def trade_off(by_panel: Mapping[str, pd.DataFrame], x_label: str, y_label: str, is_log: bool) -> Figure:
    """Named points and their Pareto front. Each table has `cost` and `regret`, indexed by name."""
    most = max(map(len, by_panel.values()))
    figure, all_axes = panels(list(by_panel), 170 if most < 8 else 250)
    for axes, points in zip(all_axes, by_panel.values(), strict=True):
        points = points.assign(front=on_front(points)).sort_values(["cost", "regret"], kind="stable")
        front, rest = points[points["front"]], points[~points["front"]]
        axes.plot(rest["cost"], rest["regret"], "o", color=GREY, markerfacecolor="white")
        axes.plot(front["cost"], front["regret"], "o", color=BLUE, markersize=5.5)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.margins(0.1)
        _scales(axes, points, is_log)
        _name(axes, pd.concat([front, rest]))
    return figure


def _scales(axes: Axes, points: pd.DataFrame, is_log: bool) -> None:
    """Neither a cost nor a regret is below zero, so neither axis shows such a tick."""
    if is_log:
        axes.set_xscale("log")
        is_wide = points["cost"].max() > 30 * points["cost"].min()
        axes.set_xlim(points["cost"].min() / 2, points["cost"].max() * 2.5)
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if is_wide else (1, 3)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(np.array([-0.05, 1.25]) * (points["cost"].max() or 1))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set_ylim(np.array([-0.07, 1.12]) * (points["regret"].max() or 1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.grid(axis="y")


def _name(axes: Axes, points: pd.DataFrame) -> None:
    """Each name goes in the nearest free spot, in order. In a crowd, the last ones may find none."""
    to_points = axes.transData + axes.figure.dpi_scale_trans.inverted()
    places = 72 * to_points.transform(points[["cost", "regret"]].to_numpy())
    room = Bbox(axes.bbox.get_points() * 72 / axes.figure.dpi)
    taken = [Bbox([place - _CLEARANCE, place + _CLEARANCE]) for place in places]
    for (name, point), (x, y) in zip(points.iterrows(), places, strict=True):
        text = label(name)
        width = text_width(text) * _LABEL_SIZE / FONT_SIZE
        for rise, side in ((rise, side) for rise in _RISES for side in (1, -1)):
            shift = side * (12 if rise else 6)
            start = x + shift - width * (side < 0)
            box = Bbox.from_bounds(start, y + rise - _HALF_LINE, width, 2 * _HALF_LINE)
            if room.contains(*box.min) and room.contains(*box.max) and not box.count_overlaps(taken):
                taken.append(box)
                spot = to_points.inverted().transform(np.array([x + shift, y + rise]) / 72)
                colour, side_name = BLUE if point["front"] else INK, "left" if side > 0 else "right"
                axes.text(spot[0], spot[1], text, ha=side_name, va="center", size=_LABEL_SIZE, color=colour)
                if rise:
                    leader = np.array([point[["cost", "regret"]], spot], float)
                    axes.plot(*leader.T, color=GREY, linewidth=0.4, zorder=1)
                break
