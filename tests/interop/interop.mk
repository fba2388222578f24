# Other projects' clients and servers. Their protobuf versions conflict, so each has an environment.

PEER_tritonclient := 'tritonclient[grpc,http]==2.76.0'
PEER_kserve       := kserve==0.21.0
PEER_mlserver     := mlserver==1.7.1 mlserver-sklearn==1.7.1

GRPCURL      := .tools/grpcurl/bin/grpcurl
NODE_MODULES := examples/clients/node/node_modules/.package-lock.json
SOAK_SECONDS ?= 60

.PHONY: test-interop soak

test-interop: $(READY) .tools/tritonclient/installed .tools/kserve/installed \
		.tools/mlserver/installed $(GRPCURL) $(NODE_MODULES)
	$(BIN)/pytest -m interop tests/interop

soak: $(READY)
	$(BIN)/python -m tests.soak --seconds $(SOAK_SECONDS)

.tools/%/installed: | $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python $(PEER_$*)
	touch $@

$(GRPCURL):
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools/grpcurl --channel conda-forge grpcurl=1.9.3

$(NODE_MODULES): examples/clients/node/package.json
	cd $(<D) && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	touch $@
