PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	mkdir -p out
	$(BIN)/rulec learn examples/penguins.csv --target species --cv 5 -o out/penguins.rules
	$(BIN)/rulec emit out/penguins.rules --to python -o out/penguins.py
	$(BIN)/rulec emit out/penguins.rules --to sql --dialect sqlite -o out/penguins.sql
	@cat out/penguins.rules
	@echo; echo "The three forms are out/penguins.rules, out/penguins.py and out/penguins.sql."

test: .venv/installed-test
	$(BIN)/python -m pytest

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
