PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test acceptance lint bench

demo: .venv/installed
	$(BIN)/pacs-bridge demo --exit

test: .venv/installed
	$(BIN)/pytest -m "not acceptance"

acceptance: .venv/installed
	$(BIN)/pytest -m acceptance

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
