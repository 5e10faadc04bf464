PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-lowest lint benchmarks

demo: .venv/installed
	$(BIN)/hazesynth make builtin:rooms --recipe indf --frames 240 --images 1080 --test-per-level 20 --out demo/rooms
	$(BIN)/hazesynth make builtin:rooms --recipe indf --frames 240 --images 1080 --test-per-level 20 --preview demo/ladder.png
	VISOR_CACHE=demo/cache $(BIN)/visor train demo/rooms --out demo/run --preset fast --epochs 12
	$(BIN)/visor eval demo/run --plot demo/result.png
	@echo "See demo/ladder.png and demo/result.png."

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2

test-lowest: .venv-lowest/installed
	OMP_NUM_THREADS=1 .venv-lowest/bin/python -m pytest -q $(or $(ARGS),-n 2)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/installed-benchmarks
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@

# Made anew each time, since an installer keeps any version that is allowed.
.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable ".[test]"
	touch $@
