PYTHON ?= python3
BIN := .venv/bin
ARGS ?=

LOWEST := build/lowest

.PHONY: run test test-lowest lint generate

run: .venv/.run
	$(BIN)/python runners/run_backtest.py $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

# The tests on the lowest versions that setup.cfg allows. They have wheels for Python 3.11, and take about 6 GB on Linux.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install -q uv
	$(LOWEST)/bin/uv pip install -q --python $(LOWEST) --compile-bytecode --resolution lowest-direct -e ".[cluster,lightgbm]"
	$(LOWEST)/bin/uv pip install -q --python $(LOWEST) arch build cvxpy hypothesis lxml openpyxl playwright pytest scikit-learn "setuptools>=77" statsmodels
	$(LOWEST)/bin/python -m pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/.run
	$(BIN)/python docs/generate.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: setup.cfg constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/.dev: setup.cfg constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev,cluster]"
	touch $@ .venv/.run
