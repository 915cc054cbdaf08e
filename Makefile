PYTHON ?= python3
BIN := .venv/bin

FIRE_OPS_PROGRAMS ?= $(CURDIR)/.venv/programs
export FIRE_OPS_PROGRAMS

.PHONY: setup programs demo stack test test-real test-stack test-studies lint bench lock

setup: .venv/installed

.venv/installed: requirements.lock pyproject.toml package-lock.json hatch_build.py
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fire_ops needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

programs: $(FIRE_OPS_PROGRAMS)/installed

# PostgreSQL, Redis and the rest of the stack, from conda-forge.
$(FIRE_OPS_PROGRAMS)/installed: infra/programs.yml infra/checkers.yml
	@command -v micromamba >/dev/null || { echo "The stack's programs need micromamba: install it first." >&2; exit 1; }
	rm -f $@
	micromamba $(if $(wildcard $(@D)/conda-meta),install,create) --quiet --yes --prefix $(@D) $(addprefix --file ,$^)
	touch $@

stack: setup programs
	infra/stack up

demo: setup
	$(BIN)/fire-ops demo

# Several tests run at once, so a library's own threads would only wait for each other.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --durations 15

test: setup
	$(PYTEST) -rs --numprocesses 2 --dist loadfile

# The limit is for a test that hangs. The first test on Spain also builds it.
test-real: setup
	$(PYTEST) -rsP -m 'long and not study' --timeout 2400 --numprocesses 2 --dist loadgroup

test-stack: setup programs
	$(PYTEST) -rs -m 'stack and not study' --timeout 2400

test-studies: setup programs
	$(PYTEST) -rs -m study --timeout 2400

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python benchmarks/run.py

# Needs uv. Versions that are already locked stay as they are.
lock:
	uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate --output-file requirements.lock
