PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SUITE ?= lloyd
TORCH ?= torch

.PHONY: demo test test-slow test-gpu lint bench

demo: $(VENV)/test.done
	$(BIN)/python examples/colors.py
	$(BIN)/python examples/segments.py

test: $(VENV)/test.done
	$(BIN)/pytest -q -n 2 --dist worksteal

test-slow: $(VENV)/test.done
	$(BIN)/pytest -q -n 2 -m slow

# On a GPU if there is one, and otherwise under Triton's interpreter. TORCH may name a CPU build.
test-gpu: $(VENV)/test.done
	$(BIN)/pip install -q '$(TORCH)'
	$(BIN)/pip install -q -e '.[gpu]'
	$(BIN)/pytest -q -n 2 tests/gpu/test_device.py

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
