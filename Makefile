PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
LLAMA := $(CURDIR)/.venv/llama

.PHONY: demo test test-install test-local lint install

demo: $(INSTALLED)
	$(BIN)/lumen demo --home data/demo

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

test-install:
	$(PYTHON) .ci/install_check.py

test-local: $(INSTALLED) $(LLAMA)/lent
	PATH="$$PATH:$(LLAMA)/bin" PYTHONPATH="$(LLAMA)/lent" LLAMA_CPP_LIB_PATH="$(LLAMA)/lib" $(BIN)/pytest tests/local

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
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
