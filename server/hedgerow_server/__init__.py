"""The server: a repository of models, one service over it, and gRPC and HTTP in front of that."""

import os

# gRPC's core writes straight to stderr, in its own form, for every handshake that fails.
# Some releases read this only as they are imported.
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
