# Every target sets up what it needs in .venv, given Python 3.11 or later, and make.

PYTHON ?= python3
BIN    := .venv/bin
READY  := .venv/ready
PEERS  := .venv/peers
PIP    := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
NEWEST ?= 3.14

KERNEL_TESTS := tests/core/engine tests/trainer/trees

.PHONY: demo test test-slow test-generic test-bounds test-newest test-lowest lint proto bench reproduce pins

demo: $(READY)
	$(BIN)/hedgerow demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-slow: $(READY) .tools/python$(NEWEST)/bin/python
	HEDGEROW_NEWEST_PYTHON=$(CURDIR)/.tools/python$(NEWEST)/bin/python \
		$(BIN)/pytest -m slow --numprocesses 2 --dist loadscope

# The kernels, compiled for a processor with no vector extensions.
test-generic: $(READY)
	NUMBA_CPU_NAME=generic $(BIN)/pytest $(KERNEL_TESTS) --numprocesses 2

# The kernels, with every index checked. Numba's cache does not tell such code from the usual.
test-bounds: $(READY)
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.tools/bounds \
		$(BIN)/pytest $(KERNEL_TESTS) --numprocesses 2

# The quick tests with no pins: on the newest of everything, and on the lowest that is declared.
test-newest: .tools/python$(NEWEST)/bin/python | $(BIN)/uv
	$(call unpinned,$<,highest)

test-lowest: .tools/python3.11/bin/python | $(BIN)/uv
	$(call unpinned,$<,lowest-direct)

define unpinned
$(BIN)/uv venv --quiet --clear --python $1 .tools/$2
$(BIN)/uv pip install --quiet --compile-bytecode --python .tools/$2 --resolution $2 --editable '.[dask]' --group test
NUMBA_CACHE_DIR=$(CURDIR)/.tools/$2/kernels .tools/$2/bin/pytest --numprocesses 2 --dist worksteal
endef

.tools/python%/bin/python:
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools/python$* --channel conda-forge python=$*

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

bench: $(PEERS) .tools/mlserver/installed .tools/triton/pytriton
	$(BIN)/python -m benchmarks $(SUITES)

# NVIDIA's package holds a Triton server that runs on a CPU.
.tools/triton/pytriton: | $(READY)
	$(PIP) --no-deps --target $(@D) nvidia-pytriton==0.7.0

reproduce: $(READY)
	$(BIN)/python -m benchmarks.reproduce

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --extra dask \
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
