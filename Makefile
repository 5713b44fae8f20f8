# A version, which uv downloads if the machine lacks it, or the path of a Python.
PYTHON ?= $(shell cat .python-version)
UV ?= $(shell command -v uv || echo .uv/bin/uv)
BIN := .venv/bin

# Trust the machine's certificates, as pip does, so that a company's proxy or mirror works.
export UV_SYSTEM_CERTS ?= 1

.PHONY: install demo test quick lint

install: .venv/installed

# From /, since pyenv's python3 refuses to run beside a .python-version that names a Python it lacks.
.uv/bin/uv:
	@echo "Installing uv into .uv"
	@cd / && { PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target "$$OLDPWD/.uv" --upgrade uv \
		|| { python3 -m venv --clear "$$OLDPWD/.uv" && "$$OLDPWD/.uv/bin/pip" install --quiet uv; } \
		|| { echo "uv could not be installed with python3's pip: install it (https://docs.astral.sh/uv/), then run make again." >&2; exit 1; }; }

.venv/pyvenv.cfg: .python-version | $(filter .uv/bin/uv,$(UV))
	@"$(UV)" venv --quiet --clear --python "$(PYTHON)" .venv \
		|| { echo "Python $(PYTHON) is not on this machine and could not be downloaded: install it, or name one with make PYTHON=PATH." >&2; exit 1; }

# Without bytecode, the first command would spend many seconds compiling, and so would every one of a read-only install.
.venv/installed: .venv/pyvenv.cfg requirements.txt pyproject.toml | $(filter .uv/bin/uv,$(UV))
	"$(UV)" pip install --quiet --python $(BIN)/python --compile-bytecode --editable '.[dev]' pip
	$(BIN)/python -m compileall -q crawlproj
	$(BIN)/python -m crawlproj.focus.model_files
	touch $@

# SEEDS reaches the command through the environment, so that the shell never reads a URL as code.
demo: install
	@$(BIN)/crawlproj demo $${SEEDS:+"$$SEEDS"}

test: install
	$(BIN)/pytest --numprocesses 3

quick: install
	$(BIN)/pytest --numprocesses 2 -m 'not slow'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
