PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crawlproj needs Python 3.11 or later: name one with make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q crawlproj
	touch $@

# SEEDS reaches the command through the environment, so that the shell never reads a URL as code.
demo: install
	@$(BIN)/crawlproj demo $${SEEDS:+"$$SEEDS"}

test: install
	$(BIN)/pytest --numprocesses 3

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
