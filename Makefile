PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lint docs bench

run: .venv/.run  ## Serve on 127.0.0.1:8000. Options go in ARGS, as in `make run ARGS="--port 9000"`.
	@$(BIN)/breaker serve $(ARGS)

demo: .venv/.run  ## Serve throwaway data, with simulated agents that misbehave.
	@$(BIN)/breaker serve --demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint docs: export BREAKER_HOME := $(CURDIR)/.venv/lint-home
lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

docs: .venv/.run  ## Write the parts of docs/reference that follow from the code.
	$(BIN)/python -m scripts.reference

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Breaker needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.run: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing Breaker into .venv ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@$(BIN)/python -m compileall -q breaker dashboard client/breaker_client
	@touch $@

.venv/.dev: .venv/.run requirements-dev.txt client/pyproject.toml client/requirements-dev.txt
	@echo "Installing the test tools into .venv ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check \
		-r requirements-dev.txt -r client/requirements-dev.txt -e client
	@touch $@
