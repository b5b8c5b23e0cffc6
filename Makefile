PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.has-reports
	$(BIN)/textmargin demo

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest -n 2 $(TESTS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/write_components.py --check

bench: $(VENV)/.has-dev
	$(BIN)/python -m pip install -r examples/benchmarks/requirements.txt
	$(BIN)/python examples/benchmarks/run.py $(BENCH)

# The demo installs only the extra that it uses, so that it starts sooner.
$(VENV)/.has-reports $(VENV)/.has-dev: $(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[$*]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	    "textmargin needs Python 3.11 or newer; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
