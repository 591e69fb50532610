"""Damaged files and configs end in a result or a clear error, never in a crash.

The tests try a few hundred cases. To go on for ten minutes: python tests/datasets/test_fuzz.py 600
"""

import gzip
import io
import itertools
import json
import random
import sys
import tarfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.sparse
from pydantic import ValidationError

from cf4cf_cli.datasets.reading import ReadOptions, read_files
from cf4cf_cli.errors import InputError
from cf4cf_cli.study.config import load_config

HEADER = ["user", "item", "rating", "date"]
ROWS = [[f"u{n % 5}", f"{n % 7:03}", n % 5 + 1, f"2024-01-{n + 10}"] for n in range(12)]
TOKENS = [
    *"\"',;:|\\#-.[]{}!~0\n\r\t \0\ufeffé²٣",
    *("::", "&a", "*a", "<<: ", "\n- ", "[]", "{}", "../x", "null", "true", "user", "quantity"),
    *(
        "-1",
        "99",
        "1,5",
        "1.234",
        "(1)",
        "nan",
        "inf",
        "1e18",
        "12.0",
        "5E+12",
        "1e999",
        "9223372036854775808",
    ),
    *("01/02/2024", "31.12.99", "9999-99-99", "May 5, 2020", "978300761", "20240230"),
]
OPTIONS = {
    "user_column": [1, 2, 9, "item"],
    "item_column": [1, 2, "²"],
    "value_column": [3, 4, "none"],
    "time_column": [3, 4, "none"],
    "feedback": ["explicit", "counts", "events"],
    "scale": [(1, 5), (-1e308, 1e308), (0, 1e-320)],
    "missing": [0, 1],
    "only": ["user=u1", "2!=001", "rating=9"],
    "target": ["rating=5", "1!=u0"],
    "since": ["2024-01-15"],
    "drop_self_loops": [True],
    "item_separator": ["|", "space", "none", "0"],
    "adjacency": [True],
    "wide": [True],
    "skip_columns": [1, 9],
    "separator": [",", "space", "::", "é", "\\", '"'],
    "escape": ["\\", '"', ","],
    "header": [True, False],
    "encoding": ["utf-16", "cp1251", "idna", "ascii", "hex", "no such"],
    "decimal": [",", "."],
    "date_format": ["%d/%m/%Y", "%Y-%m-%d", "%", "%Y%Y", "mixed"],
    "member": ["ratings.csv", "x/y"],
    "sheet": ["Sheet", "x"],
    "drop_bad_rows": [True],
}
CONFIG = """\
name: fuzz
seed: 1
datasets:
  - filmtrust
  - {name: dense, use: anime, k_core: 5, max_ratings: 1000}
  - {name: own, path: [a.csv, b.csv], test: c.csv, scale: [1, 5], user_column: 2, family: shop}
  - {name: made, generate: {users: 10, items: 10, ratings: 50}}
baselevel:
  task: ranking
  algorithms:
    - BPRMF
    - {name: EASE-500, use: EASE, params: {regularization: 500}}
    - {use: PureSVD, grid: {factors: [4, 8]}}
  metrics: [ndcg, auc, ndcg@10]
  split: {kind: kfold, folds: 10}
  positives: liked
  time_limit: 10m
  memory_limit: 2GB
subsample: {fraction: 0.1, by: user}
meta:
  selectors: [average-rank, {use: cf4cf, tune: {neighbours: [1, 3]}}]
evaluate:
  holdout: [dataset, family]
"""


def delimited(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()


@cache
def texts():
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    return [
        *(delimited([HEADER, *ROWS], separator) for separator in (",", ";", '","', " ")),
        *(
            delimited([[*row[:3], 978300760 + row[2]] for row in ROWS], separator)
            for separator in ("\t", "::")
        ),
        delimited([["", "x", "y"], ["a", 1, ""], ["b", 0, 3]], ","),
        delimited([HEADER, ROWS[0]], ","),
        "\n".join(map(json.dumps, records)).encode(),
        json.dumps(records).encode(),
        delimited([[n, *range(n % 4 + 1)] for n in range(8)], " "),
        b"user,items\na,1|2\nb,2|3|4\nc,3\nd,4|1\n",
        b'user,items\na,"[1, 2]"\nb,[2]\n',
        b'{"user": 1.0, "items": [1, "x"]}\n{"user": 2, "items": []}\n',
        b'Name,Email,Status,sku,qty,N,Cancelled\n#1,a,ok,x,1,"a b\nc",\n#2,b,void,x,1,,1\n#2,b,,y,2,,\n',
        b"%%MatrixMarket matrix coordinate integer general\n%\n3 3 3\n1 1 4\n2 3 5\n3 2 1\n",
    ]


@cache
def binaries():
    book, workbook, parquet = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.save(workbook)
    pyarrow.parquet.write_table(pa.table(list(zip(*ROWS, strict=True)), names=HEADER), parquet)
    scipy.sparse.save_npz(matrix := io.BytesIO(), scipy.sparse.csr_array(np.arange(12).reshape(3, 4) % 5))
    return workbook.getvalue(), parquet.getvalue(), matrix.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        (info := tarfile.TarInfo("ratings.csv")).size = len(content)
        tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()[:2048]


def damaged(content, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 3, 8])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 2, 3, 5, 10, 10 if rng.random() < 0.8 else len(content)])
        token = rng.choice(TOKENS).encode()
        patch = rng.choice([token, token, token, b"", rng.randbytes(1), content[start:end] * 3, token * 1500])
        content = content[:start] + patch + content[end:]
    return content


def damaged_file(rng):
    text, (workbook, parquet, matrix) = damaged(rng.choice(texts()), rng), binaries()
    if rng.random() < 0.7:
        return text
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if not name.startswith("docProps")}
    sheet = "xl/worksheets/sheet1.xml"
    wrapped = [
        gzip.compress(text, mtime=0),
        zipped({"ratings.csv": text}),
        tarred(text),
        parquet,
        zipped(parts),
    ]
    wrapped += [text.decode("latin-1").encode("utf-16"), zipped(parts | {sheet: damaged(parts[sheet], rng)})]
    with zipfile.ZipFile(io.BytesIO(matrix)) as archive:
        arrays = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice(list(arrays))
    wrapped.append(zipped(arrays | {name: damaged(arrays[name], rng)}))
    return damaged(rng.choice(wrapped), rng)


def try_reader(rng, path):
    path.write_bytes(damaged_file(rng))
    chosen = {key: rng.choice(OPTIONS[key]) for key in rng.sample(list(OPTIONS), rng.choice([0, 0, 1, 2, 3]))}
    try:
        options = ReadOptions(**chosen)
    except ValidationError:
        options = ReadOptions()
    reading = read_files([path], options)
    ratings = reading.events
    assert len(ratings) and np.isfinite(ratings.values).all()
    assert ratings.feedback == "explicit" or ratings.values.min() > 0
    assert (len(reading.user_ids), len(reading.item_ids)) == ratings.shape[:2]
    assert reading.describe()


def try_config(rng, path):
    path.write_bytes(damaged(CONFIG.encode(), rng))
    for dataset in load_config(path).datasets:
        json.dumps(dataset.identity())


def outcome(trial, seed, folder):
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            trial(random.Random(seed), Path(folder, "case"))
    except InputError as error:
        assert "case" in str(error), "the message must name the file"
        return "refused"
    return "read"


@pytest.mark.parametrize("trial", [try_reader, try_config])
def test_damage_ends_in_a_result_or_a_clear_error(trial, tmp_path):
    assert {outcome(trial, seed, tmp_path) for seed in range(200)} == {"read", "refused"}


def fuzz(seconds, first_seed=1000):
    tally, deadline = Counter(), time.monotonic() + seconds
    with TemporaryDirectory() as folder:
        for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first_seed)):
            for trial in (try_reader, try_config):
                try:
                    tally[trial.__name__, outcome(trial, seed, folder)] += 1
                except Exception:
                    tally[trial.__name__, "crashed"] += 1
                    print(f"{trial.__name__}, seed {seed}:", traceback.format_exc(-2)[-700:], flush=True)
    print(dict(tally))
    return any(result == "crashed" for _, result in tally)


if __name__ == "__main__":
    sys.exit(fuzz(*map(int, sys.argv[1:])))
