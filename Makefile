PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests start hundreds of processes, which would each compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-torch lint bench

demo: $(VENV)/.has-reports
	$(BIN)/textmargin demo

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(or $(TESTS),-m 'not slow')

# The manual's examples, the pages in a browser, the public corpora and other long tests.
test-slow: $(VENV)/.has-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -m slow

# PyTorch is large and the networks come from Hugging Face, so this is not part of "test".
test-torch: $(VENV)/.has-dev $(VENV)/.has-fine-tuning
	$(BIN)/python -m pytest tests/plugins/embedders/test_*.py

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/write_components.py --check
	$(BIN)/python docs/write_api.py --check

# PyTorch is installed only if a benchmark that will run needs it.
bench: $(VENV)/.has-dev
ifneq ($(filter fine-tuned-% setfit networks,$(or $(BENCH),setfit)),)
	$(BIN)/python -m pip install -e '.[fine-tuning]' setfit
endif
	$(BIN)/python -m pip install -r examples/benchmarks/requirements.txt
	$(BIN)/python -m pip install --no-deps bertopic crowd-kit
	$(BIN)/python examples/benchmarks/run.py $(BENCH)

# The demo installs only the extra that it uses, so that it starts sooner.
$(addprefix $(VENV)/.has-,reports dev fine-tuning): $(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[$*]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	    "textmargin needs Python 3.11 or newer; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
