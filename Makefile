SPARK ?= 4.1
PYTHON ?= python3
VENV := $(if $(filter 4.1,$(SPARK)),.venv,.venv-$(SPARK))
BIN := $(VENV)/bin
UV := .tools/bin/uv
SLOW := 'slow and not (exhaustive or cluster)'
LONG_TESTS := tests/commands/test_repairs.py tests/commands/test_drop.py tests/released tests/docs tests/notebooks
WEED := .tools/servers/bin/weed

.PHONY: setup demo docs test test-slow slow-tests long-tests spark35-tests test-exhaustive test-cluster java browser constraints

setup: java $(VENV)/.installed
	@$(BIN)/python -m noterep.jars
	@# Compiles the annotator and its lexicon, which the first job would otherwise wait for.
	@$(BIN)/python -c 'import noterep; noterep.Annotator.default().annotate("fever")'

demo: setup
	$(BIN)/noterep demo

# Any warning is an error, and a broken link or anchor is one.
docs: $(VENV)/.installed
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup --no-loadscope-reorder --durations=10

# Side by side, since each leaves a core idle much of the time.
test-slow: setup
	$(MAKE) --jobs=2 --output-sync=target --keep-going slow-tests $(if $(filter 4.1,$(SPARK)),spark35-tests) long-tests docs

# The longest job has no prerequisites, or make would start it last.
slow-tests:
	$(MAKE) .venv-peers/.installed browser
	NOTEREP_PEER_PYTHON=.venv-peers/bin/python $(BIN)/pytest -m $(SLOW) --durations=10 \
	  $(addprefix --ignore=,$(LONG_TESTS))

long-tests:
	$(BIN)/pytest -m $(SLOW) --durations=10 $(LONG_TESTS)

spark35-tests:
	$(MAKE) SPARK=3.5 setup
	.venv-3.5/bin/pytest -m 'spark35 and not exhaustive' -k 'not local'

test-exhaustive: setup
	$(BIN)/pytest -m exhaustive

test-cluster: setup $(WEED)
	$(BIN)/python -m noterep.jars --s3
	PATH="$(CURDIR)/$(dir $(WEED)):$(CURDIR)/$(dir $(UV)):$$PATH" $(BIN)/pytest -m cluster

$(WEED):
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/servers --channel conda-forge \
	  seaweedfs shellcheck etcd kubernetes-server kubernetes-client

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 || \
	  { echo "Java is missing: install Java 17 (Debian, Ubuntu: apt install openjdk-17-jre-headless; macOS: brew install openjdk@17)."; exit 1; }

# The review page is tested in Chromium. Root, as in CI, gets Debian's; anyone else is told how to.
browser:
	@test -n "$$NOTEREP_BROWSER" || command -v chromium >/dev/null || \
	  { test "$$(id -u)" = 0 && apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium; } || \
	  { echo "Chromium is missing: install it (Debian: apt install chromium), or name its program in NOTEREP_BROWSER."; exit 1; }

$(UV):
	$(PYTHON) -m pip install --quiet --target .tools uv

$(VENV)/.installed: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(VENV)
	$(UV) pip install --quiet --compile-bytecode --python $(VENV) --constraint constraints.txt \
	  --editable '.[networks,encoders,connect]' --group dev --group spark-$(SPARK)
	touch $@

# The libraries that BERT and the encoders are checked against. They take gigabytes, so only the slow tests get them.
.venv-peers/.installed: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv-peers
	$(UV) pip install --quiet --python .venv-peers torch==2.16.0 transformers==5.27.1 sentence-transformers==6.3.0
	touch $@

# Pins what is installed, less what the Spark line decides.
constraints: | $(UV)
	$(UV) pip freeze --quiet --python $(VENV) --exclude-editable | grep -Ev '^(pyspark|delta-spark|py4j|spark-nlp)==' > constraints.txt
