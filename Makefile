PYTHON ?= python3
BIN := .venv/bin
MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: eval install lint test test-quick test-slow

eval: .venv/.core
	$(BIN)/harness eval --model $(MODEL) --quick

install: .venv/.all

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

test: lint
	$(BIN)/mypy
	$(PYTEST)

# Under a minute, for use while working. They need no browser, server or downloaded model.
QUICK_TESTS := tests/test_layers.py tests/docs/test_references.py \
    $(addprefix tests/analysis/test_,ranks.py spread.py topics.py) \
    tests/packs/test_prompts.py tests/report/test_verdict.py tests/report/test_wording.py \
    tests/sampling/test_exactness.py

test-quick: lint
	$(PYTEST) $(QUICK_TESTS)

test-slow: .venv/.slow
	$(BIN)/pytest -m slow

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[all]"
	touch $@ .venv/.core

.venv/.slow: .venv/.all
	$(PIP) --editable ".[slow-tests]"
	touch $@
