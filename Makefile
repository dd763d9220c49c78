PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-slow lint speed

demo: $(VENV)/with-core
	$(BIN)/foldcube demo

test: lint
	$(PYTEST)

test-slow: $(VENV)/with-test-slow
	$(PYTEST) -m slow --durations 10

lint: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

speed: $(VENV)/with-pyradiomics $(VENV)/with-test
	$(BIN)/python -m pip install --quiet --requirement benchmarks/speed/peers.txt
	$(BIN)/python -m benchmarks.speed $(AREAS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A stamp for each set of extras that has been installed.
$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter core,$*),,[$*])'
	touch $@
