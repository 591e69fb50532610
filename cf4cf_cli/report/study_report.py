"""A study's report: one page that needs no other file, and its figures and tables as files."""

from pathlib import Path

import pandas as pd

from cf4cf_cli.report.exhibits import Exhibit
from cf4cf_cli.report.findings import (
    best_algorithm,
    best_selector,
    caveats,
    cf4cf_against_rivals,
    generated_data,
    metafeatures_alone,
)
from cf4cf_cli.report.gallery import Gallery
from cf4cf_cli.report.page import render
from cf4cf_cli.report.sections import algorithms, cf4cf, metafeatures, protocol, selectors, setup
from cf4cf_cli.report.study_view import StudyView
from cf4cf_cli.report.wording import families, metric_name
from cf4cf_cli.wording import counted, listed

_QUESTIONS = (best_algorithm, best_selector, cf4cf_against_rivals, metafeatures_alone)
_SECTIONS = (
    protocol.section,
    algorithms.section,
    selectors.section,
    cf4cf.section,
    metafeatures.section,
    setup.runs_section,
    setup.datasets_section,
)


def write_report(name: str, tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """Writes `report.html` and `figures/` into `folder`, from whichever of a study's `tables` are given."""
    study, gallery = StudyView(tables), Gallery(folder / "figures")
    sections = [section(study) for section in _SECTIONS]
    exhibits = [part for section in sections for part in section.parts if isinstance(part, Exhibit)]
    page = render(
        "study.html",
        name=name,
        scope=_scope(study),
        protocol=protocol.in_brief(study),
        warning=generated_data(study),
        findings=[finding for question in _QUESTIONS if (finding := question(study))],
        caveats=caveats(study),
        has_tests=not study.rows("comparisons").empty,
        by_family=study.rows("comparisons")["families"].all(),
        sections=sections,
        saved={exhibit: gallery.save(exhibit) for exhibit in exhibits},
    )
    (folder / "report.html").write_text(page, encoding="utf-8", newline="")


def _scope(study: StudyView) -> str:
    if not study.results:
        return "A study without scores."
    algorithms = counted(len(study.values("baselevel", "algorithm")), "algorithm")
    count = study.datasets["family"].nunique()
    datasets = counted(len(study.datasets), "dataset") + f" from {families(count)}" * (count > 1)
    return f"{algorithms} on {datasets}, measured by {listed(map(metric_name, study.results), most=8)}."
