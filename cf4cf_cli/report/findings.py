"""What a study found, in sentences, and the limits of that.

An answer speaks of the study's first metric. A difference is beyond noise only if the study's test says so.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.classification import BASELINE
from cf4cf_cli.metalevel.settings import BASELINES
from cf4cf_cli.report.exhibits import Finding
from cf4cf_cli.report.study_view import RIVALS, RankingTest, StudyView
from cf4cf_cli.report.wording import as_sentence, held_out, listed, metric_name, number, percent, score
from cf4cf_cli.wording import counted

_AVERAGE, _LANDMARKERS = BASELINES

_FEW_DATASETS = 10


def best_algorithm(study: StudyView) -> Finding | None:
    metrics = study.values("standings", "metric")
    if not metrics:
        return None
    details = {metric_name(metric): _details(study, metric) for metric in metrics}
    return Finding("Which algorithm is best?", _answer(study, metrics), details, "algorithms")


def _leaders(standings: pd.DataFrame) -> list[str]:
    ranks = standings["mean_rank"].round(9)
    return list(ranks.index[ranks == ranks.min()])


def _answer(study: StudyView, metrics: list[str]) -> str:
    if len(names := study.values("standings", "algorithm")) == 1:
        return f"Only {names[0]} has results, so there is nothing to compare."
    led: dict[tuple[str, ...], list[str]] = {}
    for metric in metrics:
        led.setdefault(tuple(_leaders(study.standings(metric))), []).append(metric_name(metric))
    leads = [
        f"{listed(leaders, most=3)} {'leads' if len(leaders) == 1 else 'tie'} on {listed(where, most=7)}"
        for leaders, where in led.items()
    ]
    verdicts = {metric_name(metric): _is_clear(study, metric) for metric in metrics}
    clear = [metric for metric, is_clear in verdicts.items() if is_clear]
    if all(is_clear is None for is_clear in verdicts.values()):
        noise = "There are too few results to test that against noise."
    elif len(clear) == len(metrics):
        noise = f"{'The' if len(metrics) == 1 else 'Each'} lead is beyond noise."
    elif clear:
        noise = f"The lead is beyond noise only on {listed(clear, most=7)}."
    else:
        noise = "No lead over the runner-up is shown to be more than noise."
    return " ".join([f"{'; '.join(leads)}.", noise, *_leaders_with_gaps(study, metrics)])


def _leaders_with_gaps(study: StudyView, metrics: list[str]) -> list[str]:
    """An algorithm can come first by failing wherever it would lose."""
    sentences = {}
    for metric in metrics:
        standings = study.standings(metric)
        counts, leader = standings["datasets"], _leaders(standings)[0]
        if missed := counts.max() - counts[leader]:
            sentences[leader] = f"{leader} has no result on at least {counted(missed, 'dataset')}."
    return list(sentences.values())


def _is_clear(study: StudyView, metric: str) -> bool | None:
    """Whether one algorithm leads all others beyond noise, or None if nothing can tell."""
    leaders = _leaders(study.standings(metric))
    if len(study.datasets) == 1 and metric in study.results:
        winner = study.winners(metric).iloc[0]
        is_known = winner[["lead", "standard_error"]].notna().all()
        return len(leaders) == 1 and not winner["is_close"] if is_known else None
    test = study.test(metric)
    return len(leaders) == 1 and test.leaders == leaders if test else None


def _details(study: StudyView, metric: str) -> str:
    standings = study.standings(metric)
    leaders, best = _leaders(standings), standings.iloc[0]
    if len(standings) == 1:
        mean = f", with a mean of {score(best['mean_score'])}" * pd.notna(best["mean_score"])
        return f"{leaders[0]} has a result on {counted(int(best['datasets']), 'dataset')}{mean}."
    if len(study.datasets) == 1 and pd.notna(best["mean_score"]):
        scores = [f"{name} {score(value)}" for name, value in standings["mean_score"].head(3).items()]
        lead = {
            True: " The lead is more than two standard errors, but may not hold on other data.",
            False: " The lead is less than two standard errors.",
            None: "",
        }
        return f"On the one dataset, the best scores are {listed(scores)}.{lead[_is_clear(study, metric)]}"
    rank = f"the best mean rank, {best['mean_rank']:.2f} among {len(standings)} algorithms"
    if len(leaders) > 1:
        sentences = [f"{listed(leaders)} share {rank}."]
    else:
        where = counted(int(best["datasets"]), "dataset")
        if best["datasets"] < standings["datasets"].max():
            where = f"the {where} on which it has a result"
        sentences = [f"{leaders[0]} has {rank}, and wins on {best['wins']:.0f} of {where}."]
        if best["mean_regret"] > 0:
            sentences.append(f"On average it loses {percent(best['mean_regret'])} of a dataset's best score.")
    return " ".join([*sentences, _noise(study.test(metric), leaders, len(study.datasets))])


def _noise(test: RankingTest | None, leaders: list[str], datasets: int) -> str:
    if test is None:
        return "Too few datasets have a result for every algorithm to test this."
    first, *close = test.leaders
    # Without the datasets that have gaps, another algorithm may come first.
    whose = "its lead" if [first] == leaders else f"the lead of {first}"
    if not test.is_decisive:
        verdict = "all differences are within noise."
    elif close:
        verdict = f"{whose} over {listed(close)} is within noise."
    else:
        verdict = f"{whose} over every other algorithm is beyond noise."
    if test.datasets < datasets:
        return f"On the {test.datasets} datasets without gaps, {verdict}"
    return as_sentence(verdict)


def best_selector(study: StudyView) -> Finding | None:
    taus = study.rows("summary", measure="kendall_tau")
    if taus.empty:
        return None
    details = {
        metric_name(metric): _by_holdout({each: _best(study, metric, each) for each in holdouts.unique()})
        for metric, holdouts in taus.groupby("metric", sort=False)["holdout"]
    }
    question = "Can their order be predicted for a new dataset?"
    return Finding(question, _selectors_answer(study), details, "selectors")


def cf4cf_against_rivals(study: StudyView) -> Finding | None:
    name, holdout = study.cf4cf, study.first_holdout
    if name is None or holdout is None:
        return None
    own = study.rows("summary", holdout=holdout, selector=name, measure="kendall_tau").set_index("metric")
    details = {}
    for metric, row in own.iterrows():
        setting = number(row["n_sl"], ".0f")
        details[metric_name(metric)] = (
            f"With {held_out(holdout)}{f' and N_SL = {setting}' * bool(setting)}, {name} has a tau of "
            f"{number(row['mean'], '.2f')}{_against(study, metric, holdout, name, RIVALS)}."
        )
    answer = _cf4cf_answer(study, name, holdout, list(own.index))
    return Finding("How does CF4CF do?", answer, details, "cf4cf") if details else None


def _cf4cf_answer(study: StudyView, name: str, holdout: str, metrics: list[str]) -> str:
    beaten, ahead, level = [], [], []
    for rival in RIVALS:
        tests = {
            metric: test
            for metric in metrics
            if (test := study.test(metric, holdout)) and {name, rival} <= set(test.mean_ranks.index)
        }
        if won := [metric for metric, test in tests.items() if test.beats(name, rival)]:
            beaten.append(f"{rival}{_on(won, metrics)}")
        if lost := [metric for metric, test in tests.items() if test.beats(rival, name)]:
            ahead.append(f"{rival}{_on(lost, metrics)}")
        if tests and not won + lost:
            level.append(f"{rival}{_on(tests, metrics)}")
    verdicts = {"clearly beats": beaten, "clearly trails": ahead, "is within noise of": level}
    clauses = [f"it {verdict} {listed(rivals)}" for verdict, rivals in verdicts.items() if rivals]
    return (
        f"With {held_out(holdout)}, {'; '.join(clauses)}."
        if clauses
        else "There are too few datasets to tell."
    )


def metafeatures_alone(study: StudyView) -> Finding | None:
    metrics = study.values("classification", "metric")
    if not metrics:
        return None
    details, beaten = {}, []
    for metric in metrics:
        learners = study.learners(metric)
        accuracy, passing = learners["accuracy"].drop(BASELINE), learners["is_best"].sum()
        beaten += [metric] * bool(passing)
        details[metric_name(metric)] = (
            f"The usual winner of the other datasets is right on {learners['accuracy'][BASELINE]:.0%} of the "
            f"held-out ones. The most accurate learner, {accuracy.idxmax()}, is right on "
            f"{accuracy.max():.0%}, and {passing or 'none'} of the {len(accuracy)} "
            f"{'pass' if passing > 1 else 'passes'} the rule."
        )
    answer = (
        f"{'At least one' if beaten else 'No'} learner beats naming the usual winner"
        f"{_on(beaten or metrics, metrics)}. That is by the 2016 paper's rule, which does not test for noise."
    )
    return Finding("Do metafeatures alone name the winner?", answer, details, "metafeatures")


def _selectors_answer(study: StudyView) -> str:
    metrics, holdouts = study.values("summary", "metric"), study.values("summary", "holdout")
    verdicts = {}
    for holdout in holdouts:
        if beaten := _beaten(study, _AVERAGE, holdout):
            won = [metric for metric, is_beaten in beaten.items() if is_beaten]
            where = _on(won or beaten, metrics)
            verdicts[holdout] = f"{'a' if won else 'no'} selector clearly beats one fixed order{where}"
    answer = _by_holdout(verdicts)
    on_samples = [beaten for holdout in holdouts for beaten in _beaten(study, _LANDMARKERS, holdout).values()]
    if on_samples and not any(on_samples):
        answer += " No selector clearly beats trying every algorithm on a sample."
    return answer.strip() or "There are too few datasets or selectors to tell."


def _by_holdout(verdicts: dict[str, str]) -> str:
    """A verdict that holds for both holdouts is given once."""
    if len(set(verdicts.values())) == 1:
        verdicts = {" or ".join(verdicts): next(iter(verdicts.values()))}
    return " ".join(f"With {held_out(holdout)}, {verdict}." for holdout, verdict in verdicts.items())


def _beaten(study: StudyView, baseline: str, holdout: str) -> dict[str, bool]:
    """For each metric on which `baseline` was tested, whether any selector beats it."""
    tests = {metric: study.test(metric, holdout) for metric in study.values("summary", "metric")}
    return {
        metric: baseline not in test.leaders
        for metric, test in tests.items()
        if test and baseline in test.mean_ranks
    }


def _on(some: Iterable[str], metrics: Iterable[str]) -> str:
    """Nothing where a verdict holds on every metric."""
    names = [metric_name(metric) for metric in some]
    return "" if len(names) == len(list(metrics)) else f" (on {listed(names, most=7)})"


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
            noise = "not tested"
        elif test.beats(behind, ahead):  # a mean and a mean rank can disagree
            noise = f"which is still clearly {'ahead' if behind == rival else 'behind'} by rank"
        else:
            noise = "beyond noise" if test.beats(ahead, behind) else "within noise"
        clauses.append(f"{number(taus[rival], '.2f')} for {rival} ({noise})")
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
    return [*_sample(study), *(_runs(study) if len(study.runs) else _gaps(study)), *_notes(study)]


def _sample(study: StudyView) -> list[str]:
    count, families = len(study.datasets), study.datasets["family"].value_counts()
    sentences = []
    if study.rows("standings").empty:
        sentences.append("There is no evaluation in these tables, so nothing is judged.")
    if 1 < count < _FEW_DATASETS:
        sentences.append(f"With only {counted(count, 'dataset')}, a real difference can pass for noise.")
    if len(families) < count and len(study.rows("comparisons")):
        sentences.append(
            "The tests count the datasets of a family as independent, so they overstate how sure a "
            f"difference is. The largest family, {families.index[0]}, has {families.iloc[0]} of the {count}."
        )
    return sentences


def _runs(study: StudyView) -> list[str]:
    runs, sentences = study.runs, []
    for happened, rows in (
        ("failed", runs[runs["status"] == "failed"]),
        ("had to be skipped", runs[runs["status"] == "skipped"]),
        ("came with a note from the model", runs[runs["note"] != ""]),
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


def _notes(study: StudyView) -> list[str]:
    sentences = []
    for (selector, note), metrics in study.rows("notes").groupby(["selector", "note"], sort=False)["metric"]:
        names = [metric_name(metric) for metric in metrics.unique() if metric]
        text = note if len(names) in (0, len(study.results)) else f"{note} ({', '.join(names)})"
        sentences.append(f"{selector}: {text}." if selector else as_sentence(text))
    return sentences
