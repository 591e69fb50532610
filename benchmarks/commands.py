"""Every command as a user calls it: in a process of its own, with default options, on all the cores."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.functions import COMPARED
from benchmarks.inputs import Input
from benchmarks.timing import CF4CF, OURS, ROOT, Finished, Timing, execute, fastest

STAGES = ("fetch", "baselevel", "subsample", "metafeatures", "meta-train", "evaluate", "report")


def startup(_: Input) -> Iterator[Timing]:
    yield fastest(partial(execute, sys.executable, "-c", "import click"), 10).timing("importing click alone")
    for words in ["--help"], ["list", "datasets"], ["list", "algorithms"]:
        yield fastest(partial(execute, CF4CF, *words), 10).timing(f"`{' '.join(words)}`")


def on_a_file(data: Input) -> Iterator[Timing]:
    """From a CSV file to advice, to a model of the pick and its lists, and to a study."""
    log = data.log()
    path, user = data.write(log), data.write(log[["user"]].tail(1), "user.csv")
    advice, model, lists = (data.folder / name for name in ("advice.json", "model.cf4cf", "lists.csv"))

    yield _best("inspect", path).timing("`inspect`")
    first = execute(CF4CF, "recommend", path, "--json", NUMBA_CACHE_DIR=data.folder / "empty")
    yield _advice("`recommend`, first after installing", first)
    done = execute(CF4CF, "recommend", path, "--json")
    yield _advice("`recommend`", done)
    advice.write_text(done.printed)
    uses = [word for name in COMPARED for word in ("--use", name)]
    yield _best("compare", path, *uses).timing(f"`compare` of {' and '.join(COMPARED)}")
    yield _best("fit", path, "--use", advice, "--save", model).timing("`fit` of the pick")
    yield _best("predict", model, "--output", lists).timing("`predict`")
    yield _best("predict", model, "--why", "--output", lists.with_stem("why")).timing("`predict --why`")
    yield _best("predict", model, "--users", user).timing("`predict` for one user")
    yield _best("predict", model, "--similar", "--output", lists.with_stem("items")).timing(
        "`predict --similar`"
    )
    yield _best("init", path, "-o", data.folder / "study.yaml", "--force").timing("`init`")
    options = _study_options(data, data.folder / "study.yaml")
    yield execute(CF4CF, "run", *options).timing("`run` of that config")


def stages(data: Input) -> Iterator[Timing]:
    """The input's name is that of a config in `configs/`."""
    options = _config_options(data)
    for stage in STAGES:
        yield execute(CF4CF, stage, *options).timing(f"`{stage}`")
    for command in "run", "status", "clean":
        yield _best(command, *options).timing(f"`{command}`, when up to date")


def whole_run(data: Input) -> list[Timing]:
    """The input's name is that of a config in `configs/`."""
    return [execute(CF4CF, "run", *_config_options(data)).timing("`run`")]


def wait(data: Input) -> list[Timing]:
    data.log().to_parquet(path := data.folder / "rows.parquet", index=False)
    return [_advice("`recommend`", execute(CF4CF, "recommend", path, "--json"))]


def functions(data: Input) -> list[Timing]:
    """In a new process, since this one has one thread and has imported everything."""
    data.log().to_parquet(path := data.folder / "rows.parquet", index=False)
    seconds = json.loads(execute(sys.executable, "-m", "benchmarks.functions", path).printed)
    return [Timing(work, OURS, value, clock="wall") for work, value in seconds.items()]


def _best(*words: Any) -> Finished:
    return fastest(partial(execute, CF4CF, *words))


def _advice(work: str, done: Finished) -> Timing:
    advice = json.loads(done.printed)
    quality = (
        f"{advice['algorithm']} scores {advice['score']['value']:.4f} and the baseline "
        f"{advice['baseline']['score']:.4f}, after {advice['trials']} trials"
    )
    return done.timing(work, OURS, f"{advice['data']['ratings']:,} pairs", quality)


def _config_options(data: Input) -> list[Any]:
    return _study_options(data, ROOT / "configs" / f"{data.name}.yaml")


def _study_options(data: Input, config: Path) -> list[Any]:
    mirror = ["--mirror", data.mirror] if data.mirror else []
    return ["-c", config, "--results", data.folder / "results", *mirror]
