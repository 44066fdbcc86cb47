PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check space

demo: .venv/installed
	$(BIN)/python app.py

test: .venv/installed
	$(BIN)/python -m pytest

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# make space SPACE=you/itmsc
space: .venv/installed
	$(BIN)/python -m demo.publish $(SPACE)

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@
