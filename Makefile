PYTHON ?= python3
BIN := .venv/bin
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))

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

# An environment whose Python is too old, is gone or has no pip is made afresh.
.venv/installed: requirements.txt pyproject.toml $(BIN)/python
	@$(BIN)/python -c 'import pip; $(NEW_ENOUGH)' 2>/dev/null || { \
		$(PYTHON) -c '$(NEW_ENOUGH)' || { \
			echo "ITMSC needs Python 3.11 or newer, and '$(PYTHON)' is older or missing." >&2; \
			echo "Name another, as in: make $(or $(MAKECMDGOALS),demo) PYTHON=python3.12" >&2; \
			exit 1; \
		}; \
		$(PYTHON) -m venv --clear .venv; \
	}
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

# If the environment's Python has been removed, the rule above runs again.
$(BIN)/python: ;
