PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
IN_PARALLEL := -n auto --maxprocesses 8 --dist worksteal
PYTEST := $(BIN)/pytest $(IN_PARALLEL)
COVERED := coverage-journal coverage-ledger coverage-runner coverage-service

.PHONY: demo test test-long coverage test-kills test-on lint bench setup second-python $(COVERED)

demo: setup
	$(BIN)/python -m tools.demo

# Between them, these two run every test. tests/conftest.py says which are long.
test: setup
	$(PYTEST) --part=usual $(ARGS)

test-long: setup
	$(PYTEST) --part=long $(ARGS)

coverage: setup
	$(BIN)/coverage erase
	$(MAKE) --no-print-directory test PYTEST='$(BIN)/coverage run -m pytest $(IN_PARALLEL)'
	$(BIN)/coverage combine --quiet
	@$(MAKE) --no-print-directory --keep-going $(COVERED)

# One report for each folder, so that a well-tested one cannot make up for another.
$(COVERED): coverage-%:
	$(BIN)/coverage report --include='framework/pulumi_saga/_$*/*'

# Every kill point on the real engine; `make test-long` runs a sample.
test-kills: setup
	SAGA_ALL_KILLS=1 $(PYTEST) tests/engine/test_kills.py $(ARGS)

# The quick tests of the core on another Python: make test-on OTHER=python3.14
test-on: $(READY)
	python=$$($(BIN)/python -m tools.second_python $(OTHER) boto3 httpx hypothesis jmespath pynacl pytest requests) && \
	PYTHONPATH=$(CURDIR)/framework:$(CURDIR)/providers "$$python" -m pytest tests/core \
		--ignore-glob='*_machine.py' --ignore=tests/core/test_sweep.py \
		-k 'not test_mypy_accepts' $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ARGS)

# One test hands state from this Python to another: make second-python OTHER=python3.13
second-python: $(READY)
	$(BIN)/python -m tools.second_python $(OTHER)

setup: $(READY)
	@$(BIN)/python -m tools.pulumi_cli

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
