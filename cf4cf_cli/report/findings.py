"""What a study found, in sentences, and the limits of that.

An answer speaks of the study's first metric. A difference is beyond noise only if the study's test says so.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.classification import MAJORITY
from cf4cf_cli.metalevel.settings import BASELINES
from cf4cf_cli.report.exhibits import Finding
from cf4cf_cli.report.study_view import RIVALS, StudyView
from cf4cf_cli.report.wording import families, held_out, metric_name, number, percent, score
from cf4cf_cli.wording import as_sentence, counted, listed

_AVERAGE, _LANDMARKERS = BASELINES

_FEW_FAMILIES = 10


def best_algorithm(study: StudyView) -> Finding | None:
    metrics = study.values("standings", "metric")
    if not metrics:
        return None
    details = {metric_name(metric): _details(study, metric) for metric in metrics}
    return Finding("Which algorithm is best?", algorithms_answer(study, metrics[0]), details, "algorithms")


def algorithms_answer(study: StudyView, metric: str) -> str:
    counts, leaders = study.standings(metric)["datasets"], study.leaders(metric)
    if len(counts) == 1:
        return f"Only {leaders[0]} has results on {metric_name(metric)}, so there is nothing to compare."
    verdict = {
        True: "The lead is beyond noise.",
        False: "No lead over the runner-up is shown to be more than noise.",
        None: "There are too few results to test that against noise.",
    }[_is_clear(study, metric)]
    answer = f"{leads(study, [metric])}. {verdict}"
    if (test := study.test(metric)) and test.is_decisive and test.leaders[0] not in leaders:
        answer += f" In the test over {test.blocks}, {test.leaders[0]} comes first."
    if missed := counts.max() - counts[leaders[0]]:
        answer += f" {leaders[0]} has no result on at least {counted(missed, 'dataset')}."
    return answer


def leads(study: StudyView, metrics: Iterable[str]) -> str:
    """Such as 'EASE leads on MAP and MRR; iALS leads on AUC'."""
    led: dict[tuple[str, ...], list[str]] = {}
    for metric in metrics:
        led.setdefault(tuple(study.leaders(metric)), []).append(metric_name(metric))
    return "; ".join(
        f"{listed(leaders, most=3)} {'leads' if len(leaders) == 1 else 'tie'} on {listed(where, most=7)}"
        for leaders, where in led.items()
    )


def _is_clear(study: StudyView, metric: str) -> bool | None:
    """Whether one algorithm leads all others beyond noise, or None if nothing can tell."""
    leaders = study.leaders(metric)
    if len(study.datasets) == 1 and metric in study.results:
        winner = study.winners(metric).iloc[0]
        is_known = winner[["lead", "margin"]].notna().all()
        return len(leaders) == 1 and not winner["is_close"] if is_known else None
    test = study.test(metric)
    return len(leaders) == 1 and test.leaders == leaders if test else None


def _details(study: StudyView, metric: str) -> str:
    standings = study.standings(metric)
    leaders, best = study.leaders(metric), standings.iloc[0]
    if len(standings) == 1:
        mean = f", with a mean of {score(best['mean_score'])}" * pd.notna(best["mean_score"])
        return f"{leaders[0]} has a result on {counted(int(best['datasets']), 'dataset')}{mean}."
    if len(study.datasets) == 1 and pd.notna(best["mean_score"]):
        scores = [f"{name} {score(value)}" for name, value in standings["mean_score"].head(3).items()]
        lead = {
            True: " The lead is beyond noise, but may not hold on other data.",
            False: " The lead is within noise.",
            None: "",
        }
        return f"On the one dataset, the best scores are {listed(scores)}.{lead[_is_clear(study, metric)]}"
    has_gaps = standings["datasets"].nunique() > 1
    rank = "a mean rank of" if has_gaps else "the best mean rank,"
    rank += f" {best['mean_rank']:.2f} among {len(standings)} algorithms"
    if len(leaders) > 1:
        sentences = [f"{listed(leaders)} share {rank}."]
    else:
        where = counted(int(best["datasets"]), "dataset")
        if best["datasets"] < standings["datasets"].max():
            where = f"the {where} on which it has a result"
        sentences = [f"{leaders[0]} has {rank}, and wins on {best['wins']:.0f} of {where}."]
        if best["mean_regret"] > 0:
            sentences.append(f"On average it loses {percent(best['mean_regret'])} of a dataset's best score.")
    return " ".join([*sentences, noise(study, metric)])


def noise(study: StudyView, metric: str) -> str:
    """What Friedman's test says of the algorithms, in a sentence."""
    test = study.test(metric)
    if test is None:
        return "Too few families have a result for every algorithm to test this."
    first, *close = test.leaders
    # With one ranking for each family, and without the datasets that have gaps, another may come first.
    lead = (
        f"the lead of {first}" if [first] == study.leaders(metric) else f"{first} comes first, and its lead"
    )
    if not test.is_decisive:
        verdict = "all differences are within noise"
    elif close:
        verdict = f"{lead} over {listed(close)} is within noise"
    else:
        verdict = f"{lead} over every other algorithm is beyond noise"
    gaps = " without gaps" * (metric in study.results and test.datasets < len(study.results[metric]))
    return f"Over {test.blocks}{gaps}, {verdict}."


def best_selector(study: StudyView) -> Finding | None:
    taus = study.rows("summary", measure="kendall_tau")
    if taus.empty or study.main_holdout is None:
        return None
    details = {}
    for metric, holdouts in taus.groupby("metric", sort=False)["holdout"]:
        in_order = sorted(holdouts.unique(), key=lambda each: each != study.main_holdout)
        details[metric_name(str(metric))] = _by_holdout(
            {it: _best(study, str(metric), it) for it in in_order}
        )
    answer = _selectors_answer(study, taus["metric"].iloc[0], study.main_holdout)
    return Finding("Can their order be predicted for a new dataset?", answer, details, "selectors")


def cf4cf_against_rivals(study: StudyView) -> Finding | None:
    name, holdout = study.cf4cf, study.main_holdout
    own = study.rows("summary", selector=name, measure="kendall_tau")
    if name is None or holdout is None or own.empty:
        return None
    details = {}
    for metric, rows in own.groupby("metric", sort=False):
        verdicts = {}
        for row in sorted(rows.itertuples(), key=lambda row: row.holdout != holdout):
            setting = number(row.n_sl, ".0f")
            verdicts[row.holdout] = (
                f"{name} has a tau of {number(row.mean, '.2f')}{f' at N_SL = {setting}' * bool(setting)}"
                f"{_against(study, str(metric), row.holdout, name, RIVALS)}"
            )
        details[metric_name(str(metric))] = _by_holdout(verdicts)
    answer = _cf4cf_answer(study, name, own["metric"].iloc[0], holdout)
    return Finding("How does CF4CF do?", answer, details, "cf4cf")


def _cf4cf_answer(study: StudyView, name: str, metric: str, holdout: str) -> str:
    test = study.test(metric, holdout)
    rivals = [rival for rival in RIVALS if test and {name, rival} <= set(test.mean_ranks.index)]
    if not test or not rivals:
        return "There are too few families of datasets to tell."
    beaten = [rival for rival in rivals if test.beats(name, rival)]
    ahead = [rival for rival in rivals if test.beats(rival, name)]
    level = [rival for rival in rivals if rival not in beaten + ahead]
    verdicts = {"clearly beats": beaten, "clearly trails": ahead, "is within noise of": level}
    clauses = [f"it {verdict} {listed(names)}" for verdict, names in verdicts.items() if names]
    return f"On {metric_name(metric)}, with {held_out(holdout)}, {'; '.join(clauses)}."


def metafeatures_alone(study: StudyView) -> Finding | None:
    metrics = study.values("classification", "metric")
    if not metrics:
        return None
    details = {}
    for metric in metrics:
        learners = study.learners(metric)
        accuracy, passing = learners["accuracy"].drop(MAJORITY), learners["is_best"].sum()
        details[metric_name(metric)] = (
            f"The usual winner of the other datasets is right on {learners['accuracy'][MAJORITY]:.0%} of the "
            f"held-out ones. The most accurate learner, {accuracy.idxmax()}, is right on "
            f"{accuracy.max():.0%}, and {passing or 'none'} of the {len(accuracy)} "
            f"{'pass' if passing > 1 else 'passes'} the rule."
        )
    some = "at least one" if study.learners(metrics[0])["is_best"].any() else "no"
    answer = (
        f"On {metric_name(metrics[0])}, {some} learner beats naming the usual winner. That is the 2016 "
        "paper's way, which holds out one dataset and does not test for noise."
    )
    return Finding("Do metafeatures alone name the winner?", answer, details, "metafeatures")


def _selectors_answer(study: StudyView, metric: str, holdout: str) -> str:
    test = study.test(metric, holdout)
    if test is None or _AVERAGE not in test.mean_ranks:
        return "There are too few families of datasets, or selectors, to tell."
    answer = (
        f"On {metric_name(metric)}, with {held_out(holdout)}, "
        f"{'no' if _AVERAGE in test.leaders else 'a'} selector clearly beats one fixed order."
    )
    if _LANDMARKERS in test.leaders:
        answer += " No selector clearly beats trying every algorithm on a sample."
    return answer


def _by_holdout(verdicts: dict[str, str]) -> str:
    """A verdict that holds for both holdouts is given once."""
    if len(set(verdicts.values())) == 1:
        verdicts = {" or ".join(verdicts): next(iter(verdicts.values()))}
    return " ".join(f"With {held_out(holdout)}, {verdict}." for holdout, verdict in verdicts.items())


def _best(study: StudyView, metric: str, holdout: str) -> str:
    taus = study.measure(metric, holdout, "kendall_tau")["mean"]
    best, regrets = taus.idxmax(), study.measure(metric, holdout, "regret@1")["mean"]
    standing = "the highest tau," if len(taus) > 1 else "a tau of"
    verdict = f"{best} has {standing} {number(taus[best], '.2f')}"
    verdict += _against(study, metric, holdout, best, BASELINES)
    if best in regrets:
        verdict += f". On average, its first pick loses {percent(regrets[best])} of the best score"
    return verdict


def _against(study: StudyView, metric: str, holdout: str, name: str, rivals: Iterable[str]) -> str:
    taus, test = study.measure(metric, holdout, "kendall_tau")["mean"], study.test(metric, holdout)
    clauses = []
    for rival in (rival for rival in rivals if rival in taus and rival != name):
        ahead, behind = (name, rival) if taus[name] >= taus[rival] else (rival, name)
        if test is None:
            verdict = "not tested"
        elif test.beats(behind, ahead):  # a mean and a mean rank can disagree
            verdict = f"which is still clearly {'ahead' if behind == rival else 'behind'} by rank"
        else:
            verdict = "beyond noise" if test.beats(ahead, behind) else "within noise"
        clauses.append(f"{number(taus[rival], '.2f')} for {rival} ({verdict})")
    return f", against {listed(clauses)}" if clauses else ""


def generated_data(study: StudyView) -> str:
    datasets = study.datasets
    generated = datasets.index[datasets["generated"]]
    if generated.empty:
        return ""
    if len(generated) == len(datasets):
        return "All data in this study is generated, so the findings say nothing about real data."
    return f"The findings mix real data with generated data: {listed(generated)}."


def caveats(study: StudyView) -> list[str]:
    return [*_sample(study), *(_runs(study) if len(study.runs) else _gaps(study)), *notes(study)]


def _sample(study: StudyView) -> list[str]:
    count, n_families = len(study.datasets), study.datasets["family"].nunique()
    sentences = []
    if study.rows("standings").empty:
        sentences.append("There is no evaluation in these tables, so nothing is judged.")
    if count > 1 and n_families < _FEW_FAMILIES:
        sample = counted(count, "dataset") if n_families == count else f"{families(n_families)} of datasets"
        sentences.append(f"With only {sample}, a real difference can pass for noise.")
    if n_families < count and len(study.rows("comparisons", families=0)):
        sentences.append("An earlier release made these tests by dataset; `cf4cf run` redoes them by family.")
    return sentences


def _runs(study: StudyView) -> list[str]:
    runs, sentences = study.runs, []
    for happened, rows in (
        ("failed", runs[runs["status"] == "failed"]),
        ("had to be skipped", runs[runs["status"] == "skipped"]),
        # A model that reports what it learnt, as a blend does, sums that up in its note, which is no limit.
        ("came with a note from the model", runs[(runs["note"] != "") & (runs["learnt"] == "")]),
    ):
        if len(rows):
            algorithms, datasets = (listed(rows[name].unique(), most=3) for name in ("algorithm", "dataset"))
            sentences.append(
                f"{len(rows):,} of {counted(len(runs), 'run')} {happened}: {algorithms}, on {datasets}."
            )
    return sentences


def _gaps(study: StudyView) -> list[str]:
    """For imported tables, which do not say why a result is missing."""
    counts = [
        f"{gaps:,} of {known.utilities.size:,} on {metric_name(metric)}"
        for metric, known in study.results.items()
        if (gaps := np.isnan(known.utilities).sum())
    ]
    return [f"Some results are missing: {listed(counts, most=7)}."] if counts else []


def notes(study: StudyView) -> list[str]:
    sentences = []
    for (selector, note), metrics in study.rows("notes").groupby(["selector", "note"], sort=False)["metric"]:
        names = [metric_name(metric) for metric in metrics.unique() if metric]
        text = (
            note
            if len(names) in (0, len(study.values("standings", "metric")))
            else f"{note} ({', '.join(names)})"
        )
        sentences.append(f"{selector}: {text}." if selector else as_sentence(text))
    return sentences
