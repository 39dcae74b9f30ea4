SPARK ?= 4.1
PYTHON ?= python3
VENV := $(if $(filter 4.1,$(SPARK)),.venv,.venv-$(SPARK))
BIN := $(VENV)/bin
UV := .tools/bin/uv
WEED := .tools/seaweedfs/bin/weed

.PHONY: setup demo test test-slow test-spark35 test-cluster java constraints

setup: java $(VENV)/.installed
	@$(BIN)/python -m noterep.jars

demo: setup
	$(BIN)/noterep demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --durations=10

test-slow: setup
	$(BIN)/pytest -m 'slow and not spark35'
	$(MAKE) SPARK=3.5 test-spark35

test-spark35: setup
	$(BIN)/pytest -m spark35

test-cluster: setup $(WEED)
	$(BIN)/python -m noterep.jars --s3
	PATH="$(CURDIR)/$(dir $(WEED)):$(CURDIR)/$(dir $(UV)):$$PATH" $(BIN)/pytest -m cluster

$(WEED):
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/seaweedfs --channel conda-forge seaweedfs

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 || \
	  { echo "Java is missing: install Java 17 (Debian, Ubuntu: apt install openjdk-17-jre-headless; macOS: brew install openjdk@17)."; exit 1; }

$(UV):
	$(PYTHON) -m pip install --quiet --target .tools uv

$(VENV)/.installed: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(VENV)
	$(UV) pip install --quiet --compile-bytecode --python $(VENV) --constraint constraints.txt \
	  --editable '.[networks]' --group dev --group spark-$(SPARK)
	touch $@

# Pins what is installed, less what the Spark line decides.
constraints: | $(UV)
	$(UV) pip freeze --quiet --python $(VENV) --exclude-editable | grep -Ev '^(pyspark|delta-spark|py4j|spark-nlp)==' > constraints.txt
