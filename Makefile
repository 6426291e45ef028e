PYTHON ?= python3
BIN := .venv/bin
PREPARED := .venv/.prepared
RUNNABLE := .venv/.runnable
INSTALLED := .venv/.installed
INSTALL := $(BIN)/pip install --prefer-binary --constraint constraints.txt
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
INSTALL_CPU_TORCH := $(BIN)/pip install --no-deps "$$(grep -o '^torch==[0-9.]*' constraints.txt)+cpu"
LLAMA := $(CURDIR)/.venv/llama

.PHONY: demo test test-install test-local lint install

demo: $(RUNNABLE)
	$(BIN)/lumen demo --home data/demo

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

test-install:
	$(PYTHON) .ci/install_check.py

test-local: $(INSTALLED) $(LLAMA)/lent
	PATH="$$PATH:$(LLAMA)/bin" PYTHONPATH="$(LLAMA)/lent" LLAMA_CPP_LIB_PATH="$(LLAMA)/lib" $(BIN)/pytest tests/models/local

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(RUNNABLE): pyproject.toml constraints.txt | $(PREPARED)
	$(INSTALL) --editable .
	touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(PREPARED)
	$(INSTALL) --editable ".[dev]"
	touch $@ $(RUNNABLE)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Lumen needs Python 3.11 to 3.14: name one, as in `make demo PYTHON=python3.13`")'
	$(PYTHON) -m venv .venv

# On Linux, PyTorch's default build brings 3 GB of CUDA. Without an NVIDIA GPU the CPU build goes in first: from pip's
# own sources if they have it, else from PyTorch's index. Lumen's installation then keeps it.
$(PREPARED): | $(BIN)/python
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1 && ! $(BIN)/pip show torch >/dev/null 2>&1; then \
		echo "There is no NVIDIA GPU: installing PyTorch's CPU build"; \
		$(INSTALL_CPU_TORCH) --quiet 2>/dev/null \
		|| $(INSTALL_CPU_TORCH) --index-url "$(TORCH_CPU_INDEX)" --retries 1 --timeout 20 \
		|| echo "The CPU build is out of reach, so pip takes the default one, which works too but is 3 GB larger"; \
	fi
	touch $@

# conda-forge's build saves compiling llama.cpp. The venv borrows three packages of it, none with an extension module.
$(LLAMA)/lent:
	micromamba create --yes --prefix "$(LLAMA)" --override-channels --channel conda-forge \
		python=3.11 "llama.cpp=*=cpu*" llama-cpp-python gguf
	mkdir "$@"
	cd "$@" && for name in llama_cpp diskcache gguf; do ln -s ../lib/python3.11/site-packages/$$name; done

# Old DuckDB clients for the cookbook's test: the oldest 1.x that has a wheel for this Python, and the long-term release.
OLD_DUCKDB := .venv/old-duckdb
ASIDE := $(BIN)/pip install --quiet --no-deps --only-binary :all: --upgrade --target
test: $(OLD_DUCKDB)/.installed
$(OLD_DUCKDB)/.installed: | $(INSTALLED)
	$(ASIDE) $(OLD_DUCKDB)/oldest 'duckdb==1.0.0; python_version < "3.13"' 'duckdb==1.1.3; python_version == "3.13"' \
		'duckdb==1.4.2; python_version > "3.13"'
	$(ASIDE) $(OLD_DUCKDB)/long-term duckdb==1.4.5
	touch $@
