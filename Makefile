PYTHON ?= python3
BIN := .venv/bin
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
# A .venv is made anew if its Python is too old or gone, or it has no pip.
RENEW := $(shell $(BIN)/python $(NEW_ENOUGH) && test -x $(BIN)/pip || echo new-venv)

.PHONY: install new-venv run test check examples benchmark screenshots

install: .venv/installed

new-venv:
	@$(PYTHON) $(NEW_ENOUGH) || { \
	  echo "charlm needs Python 3.11 or later, but $(PYTHON) is $$($(PYTHON) --version 2>/dev/null || echo 'missing or too old')."; \
	  echo "Install one, and name it: make $(MAKECMDGOALS) PYTHON=python3.13"; exit 1; } >&2
	$(PYTHON) -m venv --clear .venv

.venv/installed: requirements.txt pyproject.toml $(RENEW)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

run: install
	$(BIN)/charlm app

test: install
	$(BIN)/pytest -n 2 --dist worksteal

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

examples: install
	$(BIN)/python -m scripts.examples
	$(BIN)/python -m scripts.experiments
	$(BIN)/python -m scripts.recordings

benchmark: install
	$(BIN)/python -m benchmarks

screenshots: install
	$(BIN)/python -m scripts.screenshots
