PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test acceptance lint bench

demo: .venv/installed
	$(BIN)/pacs-bridge demo --exit

test: .venv/installed
	$(BIN)/pytest -m "not acceptance"

acceptance: .venv/installed
	$(BIN)/pytest -m acceptance

# Needs PACS_BRIDGE_DATA, the peers that .ci/run installs, and a quiet machine for about 45 minutes.
bench: .venv/installed
	$(BIN)/python -m benchmarks.stroke
	$(BIN)/python -m benchmarks.store
	$(BIN)/python -m benchmarks.hl7_intake
	$(BIN)/python -m benchmarks.report_latency
	$(BIN)/python -m benchmarks.retrieval
	$(BIN)/python -m benchmarks.harvest 24 3 orthanc 0.5 build/benchmark-lvo
	$(BIN)/python -m benchmarks.matching
	$(BIN)/python -m benchmarks.wide_service
	$(BIN)/python -m benchmarks.wide_images
	$(BIN)/python -m benchmarks.wide_tables
	$(BIN)/python -m benchmarks.wide_datasets
	$(BIN)/python benchmarks/cta_loading.py
	$(BIN)/python benchmarks/lvo_inference.py
	$(BIN)/python benchmarks/report_inference.py
	$(BIN)/python benchmarks/preprocessing.py --paper --ants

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
