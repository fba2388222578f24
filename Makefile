# Every target sets up what it needs in .venv, given Python 3.11 and make.

PYTHON ?= python3
BIN    := .venv/bin
READY  := .venv/ready
PEERS  := .venv/peers
PIP    := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt

.PHONY: demo test test-slow test-generic lint proto bench reproduce pins

demo: $(READY)
	$(BIN)/hedgerow demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-slow: $(READY)
	$(BIN)/pytest -m slow --numprocesses 2 --dist worksteal

# The kernels, compiled for a processor with no vector extensions.
test-generic: $(READY)
	NUMBA_CPU_NAME=generic $(BIN)/pytest tests/core/engine tests/trainer/growing --numprocesses 2

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: $(READY)
	cd proto/hedgerow_proto/protos && for name in hedgerow inference; do \
		$(CURDIR)/$(BIN)/python -m grpc_tools.protoc -I . --include_imports \
			--descriptor_set_out=$$name.binpb $$name.proto || exit; \
	done

bench: $(PEERS) .tools/mlserver/installed
	$(BIN)/python -m benchmarks $(SUITES)

reproduce: $(READY)
	$(BIN)/python -m benchmarks.reproduce

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --all-extras \
		--group dev --group bench pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt uv

$(READY): pyproject.toml constraints.txt | $(BIN)/uv
	$(PIP) --editable '.[dask]' --group dev
	touch $@

$(PEERS): $(READY)
	$(PIP) --group bench
	touch $@

include tests/interop/interop.mk
include tests/deploy/deploy.mk
