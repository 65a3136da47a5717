PYTHON ?= python3
BIN := .venv/bin
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --custom-compile-command "make requirements"
SHOPIFY_SCHEMA := .venv/shopify/admin_2026-10.json.gz
OIDC_PROVIDER := .venv/oidc/node_modules/oidc-provider/lib/index.js
RELEASE := 4172c6b
CATALOG := locale/hu/LC_MESSAGES/django

.PHONY: demo test examples conformance chaos bench real-model lint screenshots messages requirements

demo: .venv/runs
	$(BIN)/mehet demo $(if $(PORT),--port $(PORT))

# With LIVE=1, also the tests that start servers and browsers.
test: .venv/tests $(if $(shell command -v npm),$(SHOPIFY_SCHEMA) $(OIDC_PROVIDER))
	$(BIN)/pytest -n 3 --dist loadfile $(if $(LIVE),,-m "not live") $(ARGS)

examples: .venv/tests .venv/frameworks/installed .venv/servers/installed
	$(BIN)/pytest tests/outside/test_examples.py tests/outside/test_git_server.py tests/outside/test_client_alone.py $(ARGS)

# Needs Node.js 22 or later.
conformance: .venv/tests
	npm install --silent --prefix .venv/conformance @modelcontextprotocol/conformance@0.2.0-alpha.12
	$(BIN)/pytest tests/outside/test_conformance.py $(ARGS)

chaos: .venv/tests
	$(BIN)/python -m tests.chaos $(if $(SEED),--seed $(SEED)) $(ARGS)

bench: .venv/tests .venv/peers/installed .venv/release/installed
	.ci/with-services $(BIN)/python -m benchmarks.table $(ARGS)

# Needs llama-server on the PATH or in LLAMA_SERVER.
real-model: .venv/tests .venv/real-model/installed
	$(BIN)/python -m benchmarks.real_model $(ARGS)

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings
	cp $(CATALOG).po .venv/translated.po && $(MAKE) messages && diff .venv/translated.po $(CATALOG).po
	cp requirements.txt .venv/pinned.txt && $(PIN) -o .venv/pinned.txt && diff requirements.txt .venv/pinned.txt

# Needs chromium on the PATH.
screenshots: .venv/tests
	$(BIN)/python docs/screenshots.py

# Needs GNU gettext.
messages: .venv/tests
	$(BIN)/python -m django makemessages --settings tests.settings -l hu --no-location --no-wrap --no-obsolete -i tests -i benchmarks -i examples
	sed -i.bak '/POT-Creation-Date/d' $(CATALOG).po && rm $(CATALOG).po.bak
	msgfmt --check-format -o $(CATALOG).mo $(CATALOG).po

requirements: .venv/tests
	$(PIN) -o requirements.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runs: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

# uv is much faster. The demo keeps to pip, which knows its user's mirrors.
.venv/tests: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt -e '.[dev]'
	touch $@ .venv/runs

$(SHOPIFY_SCHEMA): | .venv/tests
	mkdir -p $(@D) && cd $(@D) && npm pack --silent @shopify/dev-mcp@1.16.0
	cd $(@D) && tar xzf *.tgz --strip-components 3 package/dist/data/$(@F) && rm *.tgz

# Later versions need Node.js 22, which Debian 12 lacks.
$(OIDC_PROVIDER): | .venv/tests
	npm install --silent --prefix .venv/oidc oidc-provider@8.8.1

.venv/release/installed: | .venv/tests
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	mkdir -p $(@D)/source && git archive $(RELEASE) | tar x -C $(@D)/source
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python -r $(@D)/source/requirements.txt -e $(@D)/source
	touch $@

.venv/frameworks/installed: examples/frameworks/requirements.txt
.venv/peers/installed: benchmarks/table/peers.txt
.venv/servers/installed: tests/outside/servers.txt
.venv/real-model/installed: benchmarks/real_model/requirements.txt
.venv/frameworks/installed .venv/peers/installed .venv/real-model/installed .venv/servers/installed: | .venv/tests
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python -r $^
	touch $@
