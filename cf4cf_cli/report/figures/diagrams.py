"""Figures that are drawn on a blank sheet: critical differences, heat maps, and the steps of CF4CF."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from cf4cf_cli.report.figures.canvas import BLUE, GREY, INK, LINE, RED, WIDTH, label, sheet, widest
from cf4cf_cli.report.study_view import RankingTest

_AXIS = 48
_LANE = 6

_MOST_NUMBERED_CELLS = 250  # each number takes about a millisecond in each format
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_KEY = 34
_WIDEST_CELL = 130

_BOX_WIDTH, _BOX_HEIGHT, _STEP, _LEFT = 122, 56, 148, 3
_TRAIN_TOP, _PREDICT_TOP = 22, 122
_TRAIN = (
    ("Known datasets", "every algorithm is", "cross-validated on each"),
    ("Rankings", "the algorithms in order", "of their scores"),
    ("Rating matrix", "first place is 5, last is 1;", "N_ratings for a dataset"),
    ("CF model", "datasets are its users,", "algorithms its items"),
)
_PREDICT = (
    ("New dataset", "only a small sample", "of it is used"),
    ("Landmarkers", "N_SL algorithms are", "scored on the sample"),
    ("Initial ratings", "their order, on the", "same scale of 1 to 5"),
    ("All ratings", "the model predicts", "the missing ones"),
    ("Ranking", "the algorithms in order", "of their ratings"),
)


def critical_difference(test: RankingTest, title: str) -> Figure:
    """The critical-difference diagram of Demšar (JMLR 2006)."""
    ranks, count = test.mean_ranks.to_numpy(), len(test.mean_ranks)
    texts = [f"{label(name)} ({rank:.2f})" for name, rank in test.mean_ranks.items()]
    margin = min(max(widest(texts) * 1.12 + 22, 130), 300)  # bold text is wider
    unit = (WIDTH - 2 * margin) / (count - 1)
    places = margin + unit * (ranks - 1)
    groups = test.groups()
    lanes = _lanes(groups)
    on_left = math.ceil(count / 2)
    first_row = _AXIS + _LANE * max(lanes, default=0) + 24
    figure, axes = sheet(first_row + LINE * on_left)
    axes.text(0, 12, title, weight="bold", size="large", va="center")
    _scale(axes, count, margin, unit, test.critical_difference)

    elbows = []
    for place, (text, x) in enumerate(zip(texts, places, strict=True)):
        is_left = place < on_left
        y = first_row + LINE * (place if is_left else count - 1 - place)
        end, side = (margin - 10, -1) if is_left else (WIDTH - margin + 10, 1)
        elbows.append([(x, _AXIS), (x, y), (end, y)])
        weight = "bold" if test.is_decisive and place < len(test.leaders) else "normal"
        axes.text(end + 4 * side, y, text, ha="right" if is_left else "left", va="center", weight=weight)
    axes.add_collection(LineCollection(elbows, colors=GREY, linewidths=0.6))
    heights = [_AXIS + 9 + _LANE * lane for lane in lanes]
    ends = places[np.array(groups, int).reshape(-1, 2)]
    axes.hlines(heights, ends[:, 0] - 2, ends[:, 1] + 2, color=BLUE, linewidth=3, zorder=3)
    return figure


def _scale(axes: Axes, count: int, margin: float, unit: float, difference: float) -> None:
    steps = MaxNLocator(12, steps=[1, 2, 5, 10], integer=True).tick_values(1, count)
    ticks = np.unique(np.clip(steps, 1, None))
    ticks = ticks[ticks <= count]
    axes.hlines(_AXIS, margin, WIDTH - margin, color=INK, linewidth=0.8)
    axes.vlines(margin + unit * (ticks - 1), _AXIS - 4, _AXIS, color=INK, linewidth=0.8)
    for tick in ticks:
        axes.text(margin + unit * (tick - 1), _AXIS - 7, f"{tick:.0f}", ha="center")
    if difference <= count - 1:
        axes.plot([margin, margin + unit * difference], [_AXIS - 21] * 2, color=RED, marker="|")
    axes.text(margin - 14, _AXIS - 18, f"CD = {difference:.2f}", ha="right", color=RED)


def _lanes(groups: list[tuple[int, int]]) -> list[int]:
    """For each group's bar, the highest lane in which it touches no other."""
    ends: dict[int, int] = {}
    lanes = []
    for first, last in groups:
        lane = next((lane for lane, end in ends.items() if end < first - 1), len(ends))
        ends[lane] = last
        lanes.append(lane)
    return lanes


def heat_map(
    bands: pd.DataFrame, band_names: Sequence[str], is_best: np.ndarray, numbers: np.ndarray, title: str
) -> Figure:
    """`bands` holds places in `band_names`, best first, and NaN for a gap. `numbers` show if they fit."""
    rows, columns = [label(name) for name in bands.index], [label(name) for name in bands.columns]
    left = widest(rows) + 8
    cell_width = float(np.clip((WIDTH - left) / len(columns), 12, _WIDEST_CELL))
    is_level = widest(columns) + 6 < cell_width
    is_numbered = bands.size <= _MOST_NUMBERED_CELLS and widest(numbers.flat) + 6 < cell_width
    size = np.array([cell_width, LINE + 3 if is_numbered else LINE - 2])
    top = _KEY + (LINE if is_level else widest(columns) + 4) + 4
    figure, axes = sheet(top + size[1] * len(rows) + 4, max(WIDTH, left + size[0] * len(columns)))

    colours = colormaps["YlGnBu"](np.linspace(0.92, 0.04, len(band_names)))
    values = bands.to_numpy()
    corners = np.moveaxis(np.indices(values.shape)[::-1], 0, -1) * size + (left, top)
    centres = corners + size / 2
    for band, colour in enumerate(colours):
        _fill(axes, corners[values == band], size - 0.8, colour)
    axes.plot(*centres[np.isnan(values)].T, "x", color=GREY, markersize=4, markeredgewidth=0.7)
    dots = corners + np.array([6, size[1] / 2]) if is_numbered else centres
    axes.plot(*(dots[is_best] - 0.4).T, "o", color="white", markersize=3.5, markeredgewidth=0)
    if is_numbered:
        for cell in map(tuple, np.argwhere(~np.isnan(values))):
            colour = "white" if values[cell] < 0.35 * len(band_names) else INK
            x, y = centres[cell]
            axes.text(x, y, numbers[cell], ha="center", va="center", color=colour, size=8)

    for text, y in zip(rows, centres[:, 0, 1], strict=True):
        axes.text(left - 5, y, text, ha="right", va="center")
    slope = {"ha": "center"} if is_level else {"rotation": 90, "rotation_mode": "anchor", "va": "center"}
    for text, x in zip(columns, centres[0, :, 0], strict=True):
        axes.text(x, top - 6, text, **slope)
    _key(axes, title, band_names, colours)
    return figure


def _fill(axes: Axes, corners: np.ndarray, size: np.ndarray, colour: np.ndarray) -> None:
    """All cells of a colour are one path, which keeps the files small."""
    if len(corners):
        path = Path.make_compound_path_from_polys((corners[:, None] + _CORNERS * size).round(1))
        # Not add_patch, which walks every cell to work out limits that are fixed already.
        axes.add_artist(PathPatch(path, facecolor=colour, linewidth=0))


def _key(axes: Axes, title: str, band_names: Sequence[str], colours: np.ndarray) -> None:
    step = widest(band_names) + 10
    start = WIDTH - step * len(band_names)
    axes.text(0, 12, title, weight="bold", size="large", va="center")
    for band, (name, colour) in enumerate(zip(band_names, colours, strict=True)):
        _fill(axes, np.array([(start + step * band, 2)]), np.array([step - 1, 9]), colour)
        axes.text(start + step * (band + 0.5), 22, name, ha="center", size=8)


def procedure() -> Figure:
    """The steps of CF4CF, as a flow chart."""
    figure, axes = sheet(_PREDICT_TOP + _BOX_HEIGHT + 4)
    for title, steps, top, colour in (
        ("Train", _TRAIN, _TRAIN_TOP, BLUE),
        ("Predict", _PREDICT, _PREDICT_TOP, RED),
    ):
        axes.text(_LEFT, top - 8, title, weight="bold", size="large", color=colour)
        for place, step in enumerate(steps):
            left, middle = _LEFT + _STEP * place, top + _BOX_HEIGHT / 2
            _box(axes, left, top, step, colour)
            if place:
                _arrow(axes, (left - _STEP + _BOX_WIDTH, middle), (left, middle))
    model = _LEFT + _STEP * (len(_TRAIN) - 1) + _BOX_WIDTH / 2
    _arrow(axes, (model, _TRAIN_TOP + _BOX_HEIGHT), (model, _PREDICT_TOP))
    return figure


def _box(axes: Axes, left: float, top: float, lines: tuple[str, ...], colour: str) -> None:
    shape = "round,pad=0,rounding_size=5"
    axes.add_artist(
        FancyBboxPatch(
            (left, top), _BOX_WIDTH, _BOX_HEIGHT, shape, edgecolor=colour, facecolor=(colour, 0.07)
        )
    )
    name, *details = lines
    axes.text(left + _BOX_WIDTH / 2, top + 18, name, ha="center", weight="bold")
    for row, line in enumerate(details):
        axes.text(left + _BOX_WIDTH / 2, top + 33 + 12 * row, line, ha="center", size=8.5)


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": GREY})
