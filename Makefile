PYTHON ?= python3
BIN = .venv/bin
PYTEST = $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-slow lint speed

demo: .venv/with-core
	$(BIN)/foldcube demo

test: lint
	$(PYTEST)

test-slow: .venv/with-test-slow
	$(PYTEST) -m slow --durations 10

lint: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

speed: .venv/with-pyradiomics .venv/with-test
	$(BIN)/python -m pip install --quiet --requirement benchmarks/speed/peers.txt
	$(BIN)/python -m benchmarks.speed $(AREAS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp for each set of extras that has been installed.
.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter core,$*),,[$*])'
	touch $@
