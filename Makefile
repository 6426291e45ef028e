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
