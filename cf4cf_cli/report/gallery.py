"""The folder `figures`: each chart as SVG and PDF, and each table as CSV and LaTeX."""

import io
import re
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pandas as pd

from cf4cf_cli.formulas import defused
from cf4cf_cli.report.exhibits import Cell, Chart, Column, Exhibit, Table
from cf4cf_cli.report.figures.canvas import house_style
from cf4cf_cli.report.wording import printable

_LONGEST_STEM = 60
_UNDATED_SVG = dict.fromkeys(("Date", "Creator", "Format", "Type"))

_ROWS_ON_A_PAGE = 40
_LONGEST_UNWRAPPED = 45
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the end of a row, [ and * would be read as its options; the rest would join into ligatures.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "≈": r"$\approx$",
    }
)


class Saved(NamedTuple):
    stem: str
    svg: str = ""  # of a chart, fit to stand in a page


class Gallery:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._stems: set[str] = set()

    def save(self, exhibit: Exhibit) -> Saved:
        stem = self._new_stem(exhibit.name)
        if isinstance(exhibit, Chart):
            return Saved(stem, self._save_chart(exhibit, stem))
        assert isinstance(exhibit, Table)
        self._write(f"{stem}.csv", to_csv(exhibit.data))
        self._write(f"{stem}.tex", to_latex(exhibit))
        return Saved(stem)

    def _save_chart(self, chart: Chart, stem: str) -> str:
        svg = draw(chart, stem, self._folder / f"{stem}.pdf")
        self._write(f"{stem}.svg", svg)
        return for_a_page(svg)

    def _new_stem(self, name: str) -> str:
        """Only letters, digits and dashes, as a name may hold a user's metric."""
        stem = plain = "-".join(re.findall(r"[a-z0-9]+", name.lower().replace("@", " at ")))[:_LONGEST_STEM]
        repeats = 1
        while stem in self._stems:
            repeats += 1
            stem = f"{plain}-{repeats}"
        self._stems.add(stem)
        return stem

    def _write(self, name: str, text: str) -> None:
        (self._folder / name).write_text(text, encoding="utf-8", newline="")


def draw(chart: Chart, stem: str, pdf: Path | None = None) -> str:
    """The chart as SVG. It is made once, and also saved to `pdf` if that is given."""
    text = io.StringIO()
    # The salt makes the ids within an SVG repeatable, and unlike those of the others in the page.
    with house_style(), matplotlib.rc_context({"svg.hashsalt": stem}):
        figure = chart.draw()
        figure.savefig(text, format="svg", metadata=_UNDATED_SVG)
        if pdf:
            figure.savefig(pdf, metadata={"CreationDate": None})
    # The names of groups, such as axes_1, would repeat within the page, and nothing refers to them.
    return re.sub(r'<g id="[\w.]+"', "<g", text.getvalue())


def for_a_page(svg: str) -> str:
    return svg[svg.index("<svg") :]


def to_csv(data: pd.DataFrame) -> str:
    return data.map(_as_text).rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    return defused(cell) if isinstance(cell, str) else cell


def escape(text: str) -> str:
    return printable(text).translate(_ESCAPES).replace("--", "-{}-")


def to_latex(table: Table) -> str:
    """The table, for a document that uses booktabs and longtable."""
    rows = [" & ".join(map(_cell, row)) + r" \\" for row in table.rows()]
    is_long = len(rows) > _ROWS_ON_A_PAGE
    environment = "longtable" if is_long else "tabular"
    lines = [
        f"% {escape(table.title)}",
        rf"\begin{{{environment}}}{{{''.join(map(_alignment, table.shown))}}}",
        r"\toprule",
        " & ".join(escape(column.heading) for column in table.shown) + r" \\",
        r"\midrule" + r"\endhead" * is_long,
        *rows,
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _cell(cell: Cell) -> str:
    return rf"\textbf{{{escape(cell.text)}}}" if cell.is_bold else escape(cell.text)


def _alignment(column: Column) -> str:
    if column.is_numeric:
        return "r"
    return r"p{0.35\linewidth}" if max(map(len, column.cells)) > _LONGEST_UNWRAPPED else "l"
