PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bench web reference

demo: .venv/installed
	$(BIN)/hypograph ask "Why does extra mixing water shorten the life of reinforced concrete?"
	$(BIN)/hypograph ideate "the durability of reinforced concrete" --out runs/demo --iterations 8
	$(BIN)/hypograph report runs/demo --out runs/demo.html
	$(BIN)/hypograph hypotheses runs/demo --top 2

test: .venv/installed-all
	$(BIN)/pytest

lint: .venv/installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One benchmark alone: make bench ONLY=ideation
ONLY ?= startup importing rewards ideation analyses traces explorer engine training
bench: .venv/installed-all
	for name in $(ONLY); do $(BIN)/python benchmarks/$${name}_speed.py || exit 1; done

web:
	cd web && npm ci --silent && npm run --silent build

reference: .venv/installed
	$(BIN)/python -m hypograph.cli.reference > docs/commands.md

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hypograph needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-all: .venv/installed
	$(INSTALL) --editable '.[train,embedders,dev]'
	touch $@
