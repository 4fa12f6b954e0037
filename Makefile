PYTHON ?= python3
BIN := .venv/bin
PACKAGES := agents approvals bot cluster core lab tool_store workers

.PHONY: check-wheel install demo test test-model bench chaos lint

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

test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile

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
