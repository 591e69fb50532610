"""`cf4cf status`."""

import json
from typing import TYPE_CHECKING, Any

import click

from cf4cf_cli.cli.study import open_study, pipeline_of, problem_lines, study_options
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    from cf4cf_cli.study.progress import Tally


@click.command("status")
@study_options()
def command(quiet: bool, as_json: bool, **options: Any) -> None:
    """Show what is done, stale, failed or running, and about how long the rest will take.

    It changes nothing, and may be used while the study runs.

    \b
    Examples:
      cf4cf status -c study.yaml
      cf4cf status -c study.yaml --json
    """
    study = open_study(**options)
    from cf4cf_cli.study import lock, progress
    from cf4cf_cli.study.stages.scoring import SCORING_STAGES
    from cf4cf_cli.units import show_duration

    holder = lock.holder(study.store)
    states: dict[str, str] = dict(pipeline_of(study).states())
    if holder and holder.get("stage"):
        states[holder["stage"]] = "running"
    tallies = {stage.name: progress.tally(study, stage) for stage in SCORING_STAGES}
    problems = progress.problems(study)
    jobs = (holder or {}).get("jobs", study.options.jobs)
    seconds = progress.seconds_left(study, jobs, (holder or {}).get("runs_began"))
    if as_json:
        stages = [
            {"stage": name, "state": state} | ({"runs": tallies[name]._asdict()} if name in tallies else {})
            for name, state in states.items()
        ]
        described: dict[str, Any] = {
            "name": study.config.name,
            "folder": str(study.folder),
            "running": holder,
            "stages": stages,
        }
        described |= {"seconds_left": seconds, "problems": [problem._asdict() for problem in problems]}
        click.echo(json.dumps(described, indent=2))
        return
    lines = problem_lines([problem for problem in problems if problem.status == "failed"])
    if not quiet:
        lines += problem_lines([problem for problem in problems if problem.status == "skipped"])
        # The runs on a dataset that has yet to be fetched are in no tally.
        stale = [name for name in tallies if states[name] == "stale" and states["fetch"] == "done"]
        details = {name: _runs(tally, name in stale) for name, tally in tallies.items() if tally.total}
        if total := len(study.config.datasets):
            details["fetch"] = f"{sum(map(bool, study.prepared.values()))} of {counted(total, 'dataset')}"
        click.echo(f"{study.config.name}, in {study.options.results / study.config.name}")
        for name, state in states.items():
            click.echo(f"  {name:<13} {state:<8} {details.get(name, '')}".rstrip())
        if holder:
            click.echo(f"Running: {lock.describe(holder)}")
        if seconds:
            click.echo(
                f"The runs that are left take about {show_duration(max(seconds, 1))}, {jobs} at a time."
            )
    for line in lines:
        click.echo(line)


def _runs(tally: "Tally", is_stale: bool) -> str:
    others = [f"{count:,} {kind}" for kind in ("failed", "skipped") if (count := getattr(tally, kind))]
    counts = ", ".join([f"{tally.total - tally.pending:,} of {tally.total:,} runs", *others])
    return counts + "; only the table is out of date" * (is_stale and not tally.pending)
