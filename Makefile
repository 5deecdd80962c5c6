PYTHON ?= python3
# Test files at a time. Tests often wait, so three keep two cores busy.
JOBS ?= 3
BIN := .venv/bin
RUNS := .venv/.runs
READY := .venv/.ready
LOWEST := .venv/lowest
TORCH := .venv/torch
VERL := .venv/verl
IMAGES := $(filter-out extra,$(notdir $(wildcard sandbox-images/*)))
# Quick ones, which reach the command, the API, both stores, the queue, Docker, Parquet and downloads.
LOWEST_TESTS ?= tests/cli/test_help.py tests/service/test_api.py tests/service/test_redis_tls.py \
	tests/service/test_small_bodies.py tests/store/test_chunks.py tests/sandbox/test_engines.py \
	tests/test_fetch.py tests/samples/test_bombs.py::test_parquet_keeps_its_values \
	tests/service/test_teams.py::test_metrics_are_for_admins_and_count_the_work

.PHONY: demo test test-all lint format test-parity test-faults test-languages test-compose
.PHONY: test-sandboxes test-bigcodebench test-trl test-verl test-vm test-kubernetes
.PHONY: test-lowest test-hosts test-served test-pool test-encoder bench bench-generation lock

demo: $(RUNS)
	$(BIN)/python -m devtools.demo

test: lint
ifdef THOROUGH
	$(BIN)/pytest -q -m 'not slow and not alone' --numprocesses $(JOBS) --dist loadfile
	$(BIN)/pytest -q -m 'not slow and alone'
else
	$(BIN)/pytest -q -m 'not (slow or alone or thorough)' --numprocesses $(JOBS) --dist loadfile
endif

# Everything but the real models. The two guests have one core each, so they run side by side.
# Compose is last, since it stops the engine of .ci/.
test-all: lint
	$(BIN)/proctor images build $(IMAGES)
	$(BIN)/pytest -v -m emulated --numprocesses 2 --dist loadfile
	$(MAKE) test THOROUGH=1
	$(MAKE) test-lowest
	$(BIN)/pytest -q -m 'slow and not (torch or emulated)'
	$(MAKE) test-verl
	$(MAKE) test-compose

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

test-parity: $(READY)
	$(BIN)/pytest -m 'slow or alone' tests/test_parity.py tests/test_mbpp.py \
		tests/test_comparing.py tests/contests

test-faults: $(READY)
	$(BIN)/pytest -m slow tests/service tests/store

test-sandboxes: $(READY)
	$(BIN)/pytest -m 'slow or not slow' tests/sandbox tests/environments/test_added.py

test-languages: $(READY)
	$(BIN)/proctor images build $(IMAGES)
	$(BIN)/pytest -m 'slow or not slow' tests/languages

test-compose: $(READY)
	tests/compose/run.sh

test-lowest: $(LOWEST)/.ready
	$(LOWEST)/bin/pytest -q --disable-warnings -m 'not slow and not alone' \
		--numprocesses $(JOBS) --dist loadfile $(LOWEST_TESTS)

test-hosts: $(READY)
	$(BIN)/pytest -v -m slow tests/hosts/test_pythons.py tests/hosts/test_beside.py

# These two boot an emulated machine. CONTRIBUTING.md says what they need.
test-vm: $(READY)
	$(BIN)/pytest -v -s -m slow tests/hosts/test_debian_13.py

test-kubernetes: $(READY)
	$(BIN)/pytest -v -m slow tests/hosts/test_kubernetes.py

test-bigcodebench: $(READY)
	$(BIN)/pytest -s -m slow tests/environments/test_bigcodebench.py

test-trl: $(TORCH)/.ready
	$(TORCH)/bin/pip install --quiet trl
	$(TORCH)/bin/pytest -s -m slow tests/test_trl.py

# verl needs an older transformers than the other real models do.
test-verl: $(READY)
	$(BIN)/uv venv -q --allow-existing --seed --python $(BIN)/python $(VERL)
	$(VERL)/bin/pip install --quiet torch==2.13.0 verl hypothesis pytest-timeout --editable .
	$(VERL)/bin/pytest -m 'slow or not slow' tests/test_verl.py

test-served: $(TORCH)/.ready
	$(TORCH)/bin/pytest -s -m slow tests/generation/test_real_server.py

test-pool: $(TORCH)/.ready
	$(TORCH)/bin/pytest -s -m slow tests/adversarial/test_real_pool.py

test-encoder: $(TORCH)/.ready
	$(TORCH)/bin/pytest -s -m slow tests/adversarial/test_encoder.py

bench-generation: $(READY)
	$(BIN)/python -m bench.generation

bench: $(READY)
	$(BIN)/python -m bench.speed

lock:
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock

# Only what proctor itself needs.
$(RUNS): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $(RUNS) $@

# For real models. Where PyPI's torch is a CUDA build of several GB, set PIP_EXTRA_INDEX_URL to
# PyTorch's CPU index.
$(TORCH)/.ready: pyproject.toml
	$(PYTHON) -m venv $(TORCH)
	$(TORCH)/bin/pip install --quiet torch==2.13.0
	$(TORCH)/bin/pip install --quiet --editable '.[generate,transformers]' 'transformers[serving]' \
		lm-eval gguf hypothesis pytest pytest-timeout
	touch $@

# Each of proctor's own dependencies at its lower bound.
$(LOWEST)/.ready: $(READY)
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile -q pyproject.toml --extra parquet --extra postgres \
		--python $(LOWEST) --resolution lowest-direct -o $(LOWEST)/pins.txt
	$(BIN)/uv pip install -q --python $(LOWEST) --compile-bytecode -r $(LOWEST)/pins.txt \
		--editable . hypothesis pytest pytest-timeout pytest-xdist
	touch $@
