PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint

demo: .venv/installed
	mkdir -p out
	$(BIN)/rulec learn examples/penguins.csv --target species --cv 5 -o out/penguins.rules
	$(BIN)/rulec emit out/penguins.rules --to python -o out/penguins.py
	$(BIN)/rulec emit out/penguins.rules --to sql --dialect sqlite -o out/penguins.sql
	@cat out/penguins.rules
	@echo; echo "The three forms are out/penguins.rules, out/penguins.py and out/penguins.sql."

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# Here a missing engine fails. It needs PostgreSQL, MariaDB, Java and Chromium, which .ci/run installs.
test-all: .venv/installed-test-all .venv/dbt/installed
	RULEC_TEST_ALL=1 $(MAKE) test

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# dbt pins versions that clash with ours.
.venv/dbt/installed: .venv/installed
	$(PYTHON) -m venv .venv/dbt
	.venv/dbt/bin/pip install --quiet "dbt-core==1.9.*" "dbt-duckdb==1.9.*"
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
