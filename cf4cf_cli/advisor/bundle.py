"""Copies the figures of finished studies into the package: `python -m cf4cf_cli.advisor.bundle STUDY...`."""

import sys
from pathlib import Path

from cf4cf_cli.study.artifacts import read_metadata, read_table, write_table
from cf4cf_cli.study.published import BUNDLED_FOLDER, BUNDLED_TABLES


def bundle(study: Path, knowledge: Path = BUNDLED_FOLDER) -> None:
    config = read_metadata(study / "baselevel.parquet")["config"]
    kept = {section: config[section] for section in ("name", "seed", "baselevel", "subsample")}
    for name in BUNDLED_TABLES:
        table = read_table(study / f"{name}.parquet").drop(columns="key", errors="ignore")
        write_table(knowledge / config["name"] / f"{name}.parquet", table, kept)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        bundle(Path(folder))
