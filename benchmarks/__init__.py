"""Hedgerow beside its peers. `python -m benchmarks [SUITE ...]` runs them."""
