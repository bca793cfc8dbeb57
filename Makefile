PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lint config docs

run: .venv/.run
	@$(BIN)/m2sim serve $(ARGS)

demo: .venv/.run
	@$(BIN)/m2sim demo

# Tests start many processes, which need the bytecode cache.
test: .venv/.dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 2 --dist loadgroup $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

config: .venv/.run
	$(BIN)/m2sim config > config/m2sim.toml

docs: .venv/.dev
	$(BIN)/python -m tests.protocol.message_tables

# Set-up talks on stderr, so that the first line of `make run` on stdout is the ready line.
$(BIN)/python:
	@$(PYTHON) -m venv .venv >&2

.venv/.run: pyproject.toml | $(BIN)/python
	@echo "Installing m2sim into .venv" >&2
	@$(BIN)/pip install -q -e . >&2
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ .venv/.run
