PYTHON ?= python3
JOBS ?= 3
BIN := .venv/bin
COMPOSE ?= $(if $(shell command -v docker-compose),docker-compose,docker compose)
PYTEST = $(BIN)/pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-all test-slow kafka-jars lint lint-deploy docs dashboard bench paper lock

demo: .venv/runtime.stamp  ## Run the service on an embedded broker, fed by a simulator
	$(BIN)/csarf demo $(ARGS)

test: .venv/dev.stamp  ## Run the quick tests, which tests/quick.py chooses
	$(PYTEST) --ignore tests/slow --quick $(ARGS)

test-all: .venv/dev.stamp  ## Run all the tests but those of test-slow
	$(PYTEST) --ignore tests/slow $(ARGS)

test-slow: kafka-jars  ## Run the tests on three brokers, with logins, through Debezium, and on fresh installs
	$(BIN)/pytest -n $(JOBS) --dist loadfile tests/slow $(ARGS)

kafka-jars: .venv/dev.stamp  ## Fetch Apache Kafka for the tests; it needs Java 17 and Maven
	$(BIN)/python -m tests.apache_kafka.jars

lint: .venv/dev.stamp  ## Check style, layers and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

lint-deploy: .venv/dev.stamp  ## Validate the image, the stack, Kubernetes and CI; .ci/run installs the tools
	$(BIN)/hadolint Dockerfile
	$(COMPOSE) config -q
	$(COMPOSE) -f docker-compose.yml -f deploy/compose/own-data.yml config -q
	mkdir -p build && kustomize build deploy/kubernetes -o build/kubernetes.yaml
	$(BIN)/kubernetes-validate --strict build/kubernetes.yaml
	actionlint
	shellcheck .ci/* deploy/image/*.sh

docs: .venv/dev.stamp  ## Build the manual as a site, in build/site
	$(BIN)/mkdocs build --strict --site-dir build/site

dashboard: .venv/dev.stamp  ## Write Grafana's dashboard again after a change to its panels
	$(BIN)/python -m deploy.grafana.generate

bench: .venv/dev.stamp  ## Measure speed and memory beside MOA and River; DATA=folder for the real sets
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(ARGS)

paper: .venv/dev.stamp  ## Run the paper's experiment again; DATA=folder for the real sets
	$(BIN)/python -m benchmarks.paper $(if $(DATA),--data "$(DATA)") $(ARGS)

lock: .venv/dev.stamp  ## Pin the dependencies again after a change to pyproject.toml
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml -o requirements/runtime.txt
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml --group dev \
		-c requirements/runtime.txt -o requirements/dev.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.stamp: requirements/%.txt pyproject.toml | $(BIN)/python
	@echo "Installing the $* dependencies into .venv"
	$(BIN)/pip install -q -r $<
	$(BIN)/pip install -q --no-deps -e .
	@touch $@
