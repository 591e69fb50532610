# make                      set up the environment, and run the demo and the study on the bundled tables
# make test                 lint, check types and imports, and run the tests
# make run CONFIG=my.yaml   run a study; each stage has a target too, such as `make baselevel`

PYTHON ?= python3
VENV ?= .venv
CONFIG ?= configs/demo.yaml
# More options for cf4cf, such as OPTIONS="--mirror DIR --jobs 4".
OPTIONS ?=
RESULTS ?= results

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
STUDY_OPTIONS = --results "$(RESULTS)" $(OPTIONS)
STAGES := fetch baselevel subsample metafeatures meta-train evaluate report

.PHONY: demo install run status $(STAGES) test lint bench knowledge lock
# cf4cf uses every core itself, and lets only one command at a time write to a study.
.NOTPARALLEL:

demo: $(INSTALLED)
	$(BIN)/cf4cf run -c configs/demo.yaml $(STUDY_OPTIONS)
	$(BIN)/cf4cf run -c configs/bundled.yaml $(STUDY_OPTIONS)

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "cf4cf needs Python 3.11 or later; try make PYTHON=python3.11")'
	test -x $(BIN)/uv || $(PYTHON) -m venv $(VENV)
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet "$$(grep '^uv==' requirements.lock)"
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@

# cf4cf knows what is up to date, so make only has to keep the order.
baselevel subsample metafeatures: fetch
meta-train evaluate: baselevel subsample metafeatures
report: evaluate

run status $(STAGES): $(INSTALLED)
	$(BIN)/cf4cf $@ -c "$(CONFIG)" $(STUDY_OPTIONS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest $(PYTEST_OPTIONS)

# Two peers need environments of their own. To use one that you have, set RECTOOLS or LENSKIT to its Python.
RECTOOLS ?= .peers/rectools/bin/python
LENSKIT ?= .peers/lenskit/bin/python
PEERS := $(filter .peers/%,$(RECTOOLS) $(LENSKIT))
.PHONY: $(PEERS)

bench: $(INSTALLED) $(PEERS)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock --group bench
	$(BIN)/python -m benchmarks --rectools "$(RECTOOLS)" --lenskit "$(LENSKIT)" $(OPTIONS)

$(PEERS): .peers/%/bin/python: $(INSTALLED)
	test -x $@ || $(BIN)/uv venv --quiet --python $(BIN)/python .peers/$*
	$(BIN)/uv pip install --quiet --python $@ --compile-bytecode -r benchmarks/requirements-$*.txt

knowledge: $(INSTALLED)
	$(BIN)/cf4cf run -c configs/ranking.yaml $(STUDY_OPTIONS)
	$(BIN)/cf4cf run -c configs/rating.yaml $(STUDY_OPTIONS)
	$(BIN)/cf4cf run -c configs/temporal.yaml $(STUDY_OPTIONS)
	$(BIN)/cf4cf run -c configs/temporal-repeats.yaml $(STUDY_OPTIONS)
	$(BIN)/python -m cf4cf_cli.advisor.bundle "$(RESULTS)/ranking" "$(RESULTS)/rating" \
		"$(RESULTS)/temporal" "$(RESULTS)/temporal-repeats"

# It keeps the versions that are pinned; OPTIONS=--upgrade moves them on.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra cluster --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock $(OPTIONS)

$(BIN)/uv:
	$(MAKE) install
