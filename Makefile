PYTHON ?= python3
BIN := .venv/bin
MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: eval install pending test test-slow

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

# The runs that the shipped packs still lack. See pending/README.md.
PENDING_MODELS := HuggingFaceTB/SmolLM2-1.7B-Instruct allenai/OLMo-2-0425-1B-Instruct HuggingFaceTB/SmolLM2-1.7B

pending: .venv/.core
	for model in $(PENDING_MODELS); do for pack in poverty democracy; do \
	    $(BIN)/harness eval --model $$model --pack $$pack --dtype bfloat16 \
	        --out pending/$$pack/$${model#*/} || exit; \
	done; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[all]"
	touch $@ .venv/.core
