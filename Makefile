PYTHON ?= python3
BIN := .venv/bin
MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: eval install test test-slow

eval: .venv/.core
	$(BIN)/harness eval --model $(MODEL) --quick

install: .venv/.all

test: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: .venv/.all
	$(BIN)/pytest -m slow

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[all]"
	touch $@ .venv/.core
