PYTHON ?= python3
BIN := .venv/bin
# Tests start many processes, which need the bytecode cache.
pytest = PYTHONDONTWRITEBYTECODE= $(1)/bin/python -m pytest -q -n 2 --dist loadgroup $(ARGS)

.PHONY: run demo test test-slow test-newest test-floors lint config docs windows

run: .venv/.run
	@$(BIN)/m2sim serve $(ARGS)

demo: .venv/.run
	@$(BIN)/m2sim demo

test: .venv/.dev
	$(call pytest,.venv) -m 'not slow'

test-slow: .venv/.dev
	$(call pytest,.venv) -m slow

# Both suites on the newest Python that conda-forge has.
test-newest:
	micromamba create -q -y -p $(CURDIR)/build/newest -c conda-forge --override-channels python pip
	build/newest/bin/python -m pip install -q -e '.[dev]'
	$(call pytest,build/newest)

# Both suites with each dependency at the lowest version that pyproject.toml allows.
test-floors:
	$(PYTHON) -m venv --clear build/floors
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml >build/floors/pins.txt
	build/floors/bin/python -m pip install -q -r build/floors/pins.txt -e '.[dev]'
	$(call pytest,build/floors)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

config: .venv/.run
	$(BIN)/m2sim config > config/m2sim.toml

docs: .venv/.dev
	$(BIN)/python -m tests.protocol.message_tables

# The guard with a Python of its own, as dist/m2gate-VERSION-windows.zip.
windows:
	$(PYTHON) windows/build.py dist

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
