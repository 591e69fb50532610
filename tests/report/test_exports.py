import csv
import io
import re
import shutil
import subprocess

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.report.gallery import escape, to_csv
from cf4cf_cli.report.wording import percent


@given(st.text(alphabet="=+-@ \t\r\n,\"'a1", min_size=1))
def test_no_text_in_a_csv_is_a_formula_and_numbers_stay_numbers(name):
    text = to_csv(pd.DataFrame([[name, -0.5]], columns=[name, "tau"]))
    (heading, _), (cell, number) = csv.reader(io.StringIO(text, newline=""))
    assert heading == cell and cell in (name, f"'{name}")
    assert not cell.lstrip().startswith(tuple("=+-@")) or re.fullmatch("[+-]1+", cell)
    assert number == "-0.5"


@given(st.text(alphabet="\\{}$&#^_%~<>|\n a"))
def test_latex_is_left_with_no_command_but_its_own_escapes(name):
    plain = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]", "", escape(name))
    assert set(plain) <= {" ", "a"}


def test_latex_typesets_every_table_with_awkward_names(awkward, large, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex, with booktabs")
    files = [path for page in (awkward, large) for path in page.path.parent.glob("figures/*.tex")]
    # Scripts other than Latin are a matter of the document's engine and fonts.
    body = "\n".join(path.read_text(encoding="utf-8") for path in files).replace("推荐", "")
    document = (
        rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "all.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "all.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert r"\$x\_1\$ &" in body and r"a\&b\_c\%" in body and "longtable" in body


def test_a_small_loss_is_never_shown_as_none():
    assert [percent(share) for share in (0, 1e-6, 0.0012, 0.034, 0.5)] == [
        "0%",
        "<0.01%",
        "0.12%",
        "3.4%",
        "50%",
    ]
