"""The server: a repository of models, one service over it, and gRPC and HTTP in front of that."""
