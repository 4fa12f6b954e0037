PYTHON ?= python3
BIN := .venv/bin
PACKAGES := agents approvals bot cluster core lab tool_store workers
# More than there are cores, since most tests spend much of their time waiting for the cluster.
JOBS ?= 4
PYTEST := $(BIN)/pytest --numprocesses $(JOBS)
# Hundreds of processes start in a test run, and each would compile again whatever has changed since the install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: check-wheel install demo quick test test-all test-model bench chaos lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Kubehand needs Python 3.11 or newer: make PYTHON=python3.12 ...")'
	@echo "Installing Kubehand into .venv (a few minutes, once)."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@$(BIN)/python -m compileall -q $(PACKAGES)
	@touch $@

demo: install
	@$(BIN)/kubehand demo

quick: install
	$(PYTEST) --quick $(ARGS)

test: install
	$(PYTEST) $(ARGS)

test-all: install
	$(PYTEST) --slow $(ARGS)
	$(BIN)/python -m lab.chaos

test-model: install
	$(BIN)/pytest -m real_model -s tests/agents

bench: install
	$(BIN)/python -m lab.bench $(ARGS)

chaos: install
	$(BIN)/python -m lab.chaos $(ARGS)

check-wheel:
	PYTHON=$(PYTHON) .ci/check-wheel

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
