PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install --quiet
UV := .venv/uv/bin/uv --quiet

.PHONY: demo docs test test-quick test-all test-exports test-newest test-floors environments lint

demo: .venv/installed
	mkdir -p out
	$(BIN)/rulec learn examples/penguins.csv --target species --cv 5 -o out/penguins.rules
	$(BIN)/rulec emit out/penguins.rules --to python -o out/penguins.py
	$(BIN)/rulec emit out/penguins.rules --to sql --dialect sqlite -o out/penguins.sql
	@cat out/penguins.rules
	@echo; echo "The three forms are out/penguins.rules, out/penguins.py and out/penguins.sql."

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

MAIN_ROAD := $(addprefix tests/,core trees passes evaluate dsl/test_language.py backends/test_agreement.py test_project.py)

test-quick: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses 2 -q $(MAIN_ROAD)

docs: .venv/installed-test
	$(BIN)/python -m docs.generate

# Here a missing engine fails. It needs the Debian packages that .ci/run installs.
test-all: .venv/installed-test-all .venv/dbt/installed .venv/node-packages
	RULEC_TEST_ALL=1 $(MAKE) test

# Hundreds of random lists on LibreOffice, JPMML and feelin, which would take too long for every run.
test-exports: .venv/installed-test-all .venv/node-packages
	$(BIN)/python -m benchmarks.spreadsheet
	$(BIN)/python -m benchmarks.pmml --trees 0
	$(BIN)/python -m benchmarks.dmn

IMPORTER_TESTS := $(addprefix tests/importers/,sklearn/test_trees.py sklearn/test_pipelines.py test_ensembles.py \
	test_regressors.py pmml/test_lists.py test_self_check.py)
QUICK_TESTS := -m pytest -q -p no:cacheprovider tests/test_dependencies.py $(IMPORTER_TESTS) -k "not ten_thousand"

# The importers on the newest Python and libraries. It needs micromamba.
test-newest: .venv/newest/installed
	RULEC_TEST_QUICK=1 .venv/newest/bin/python $(QUICK_TESTS) tests/importers/test_explainable.py \
		--deselect tests/test_dependencies.py::test_each_driver

# The same, and each driver, on the oldest versions that pyproject.toml allows.
test-floors: .venv/floors/installed
	RULEC_TEST_QUICK=1 .venv/floors/bin/python $(QUICK_TESTS)

environments: .venv/newest/installed .venv/floors/installed .venv/dbt/installed

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

# dbt pins versions that clash with ours. dbt-core 1.12 downloads a program from GitHub as it installs.
.venv/dbt/installed: .venv/uv/installed
	$(UV) venv --clear --python .venv/uv/bin/python $(@D)
	$(UV) pip install --python $(@D)/bin/python "dbt-core==1.11.*" "dbt-duckdb==1.12.*"
	touch $@

.venv/node-packages: Makefile
	npm install --silent --global --prefix .venv feelin@8 typescript@7 dmn-moddle@12 vscode-textmate@9 vscode-oniguruma@2
	touch $@

.venv/uv/installed:
	$(PYTHON) -m venv .venv/uv
	.venv/uv/bin/pip install --quiet uv
	touch $@

.venv/newest/installed: pyproject.toml .venv/uv/installed
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.13
	$(UV) pip install --python $(@D)/bin/python --editable ".[test]"
	touch $@

# XGBoost and LightGBM are the first releases that work with scikit-learn 1.6.
.venv/floors/installed: pyproject.toml .venv/uv/installed
	$(UV) venv --clear --python .venv/uv/bin/python $(@D)
	$(UV) pip install --python $(@D)/bin/python --resolution lowest-direct \
		--editable ".[sklearn,sql,excel,lsp,notebook,workbench,postgres,mysql,clickhouse]" \
		"xgboost-cpu>=2.1.4" "lightgbm>=4.6" "openpyxl>=3.1.5" "pytest>=8"
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --editable ".[$*]"
	touch $@
