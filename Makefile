PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test check examples benchmark screenshots

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

run: install
	$(BIN)/charlm app

test: install
	$(BIN)/pytest -n 2

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

examples: install
	$(BIN)/python -m scripts.examples
	$(BIN)/python -m scripts.experiments

benchmark: install
	$(BIN)/python -m benchmarks

screenshots: install
	$(BIN)/python -m scripts.screenshots
