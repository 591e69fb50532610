"""The style, fonts and layout that all figures share.

Lengths are in points, from the top left. Margins are worked out from the widths of the labels, because
matplotlib's layout engines draw a figure once more for each file that is saved.
"""

import math
import uuid
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from cf4cf_cli.hashing import digest
from cf4cf_cli.report.wording import printable

WIDTH = 720
FONT_SIZE = 9
LINE = 14  # the height of a row of text
INK, GREY, FAINT = "#1c2330", "#6b7380", "#e4e7eb"
# The palette of Okabe and Ito without its yellow, which is too faint on white, then two of Paul Tol's.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#882255", "#999933")
BLUE, RED = PALETTE[:2]
MARKERS = "osD^vPX<>ph"  # 11 markers and 8 colours give 88 pairs

Look = dict[str, Any]  # keywords of a Line2D

_LONGEST_LABEL = 34
_TITLE, _X_LABELS, _GUTTER = 24, 42, 18
_STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # a name such as $x_1$ stays as it is
    "text.color": INK,
    "svg.fonttype": "none",  # text can be searched, and a browser finds a font for any script
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titlesize": FONT_SIZE + 1,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # else each drawing measures every tick to place the title
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "ytick.major.size": 0,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.4,
}

_WHOLE_FONT, _SUBSET_FONT = "DejaVu Sans", "DejaVu Sans Latin"
_FONT_FILES = {"normal": "DejaVuSans.ttf", "bold": "DejaVuSans-Bold.ttf"}
_CHARACTERS = [*range(0x20, 0x100), *map(ord, "−≤…")]


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are both made and saved within this, so that a user's matplotlibrc changes nothing."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"font.family": font_families()})
        yield


def look(number: int) -> Look:
    """Series differ in marker as well as in colour, so that they can be told apart in grey."""
    return {"color": PALETTE[number % len(PALETTE)], "marker": MARKERS[number % len(MARKERS)]}


def label(name: str) -> str:
    """A name on one line. A long one loses its middle, as names tend to differ at either end."""
    text, half = printable(name), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=FONT_SIZE), ismath=False)[0]


def widest(texts: Iterable[str]) -> float:
    return max(map(text_width, texts), default=0)


def sheet(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    """A blank figure to draw on freely, in points."""
    figure = Figure((width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def panels(
    titles: Sequence[str], height: float, left: float = 58, legend: Sequence[tuple[str, Look]] = ()
) -> tuple[Figure, list[Axes]]:
    """Axes in two columns under one legend. Each is `height` high, with `left` for the labels beside it."""
    columns = min(len(titles), 2)
    names = [label(name) for name, _ in legend]
    legend_rows = math.ceil(len(names) / max(1, WIDTH // (widest(names) + 42)))
    top = LINE * legend_rows + 6 * bool(names)
    cell_width, cell_height = WIDTH / columns, _TITLE + height + _X_LABELS
    total = top + cell_height * math.ceil(len(titles) / columns)
    figure = Figure((WIDTH / 72, total / 72))
    for place, title in enumerate(titles):
        row, column = divmod(place, columns)
        x, y = column * cell_width + left, total - top - (row + 1) * cell_height + _X_LABELS
        box = (x / WIDTH, y / total, (cell_width - left - _GUTTER) / WIDTH, height / total)
        axes = figure.add_axes(box)
        axes.set_title(label(title))
        # Fixed places spare each drawing a measurement of every tick.
        axes.xaxis.set_label_coords(0.5, -22 / height)
        axes.yaxis.set_label_coords((12 - left) / (box[2] * WIDTH), 0.5)
    if names:
        handles = [Line2D([], [], **each) for _, each in legend]
        across = math.ceil(len(names) / legend_rows)
        figure.legend(handles, names, loc="upper center", ncols=across, borderaxespad=0)
    return figure, figure.axes


@cache
def font_families() -> list[str]:
    """A Latin subset of matplotlib's own font, kept in its cache folder, and then the whole font.

    To embed a TrueType font, matplotlib parses all 6,000 glyphs for each PDF, which takes longer than all
    the rest of a report.
    """
    for weight, name in _FONT_FILES.items():
        path = Path(matplotlib.get_cachedir(), f"cf4cf-{digest(matplotlib.__version__, _CHARACTERS)}-{name}")
        if not path.exists():
            _subset_font(Path(matplotlib.get_data_path(), "fonts", "ttf", name), path)
        fontManager.ttflist.append(
            FontEntry(fname=str(path), name=_SUBSET_FONT, weight=weight, size="scalable")
        )
    return [_SUBSET_FONT, _WHOLE_FONT, "sans-serif"]


def _subset_font(whole: Path, target: Path) -> None:
    options = subset.Options(hinting=False, legacy_kern=True, name_IDs=["*"])
    options.drop_tables += ["GDEF", "GPOS", "GSUB", "MATH", "FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=_CHARACTERS)
    draft = target.with_suffix(f".{uuid.uuid4().hex}")  # two studies may do this at once
    with subset.load_font(whole, options) as font:
        subsetter.subset(font)
        font.save(draft)
    draft.replace(target)
