PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SUITE ?= lloyd

.PHONY: demo test test-slow lint bench

demo: $(VENV)/test.done
	$(BIN)/python examples/colors.py

test: $(VENV)/test.done
	$(BIN)/pytest -q -n 2 --dist worksteal

test-slow: $(VENV)/test.done
	$(BIN)/pytest -q -n 2 -m slow

lint: $(VENV)/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/bench.done
	$(BIN)/python -m benchmarks $(SUITE)

# Installs the package, editable, with the extra that the target is named for.
$(VENV)/%.done: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
