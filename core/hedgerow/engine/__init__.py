"""Scoring: a model's learners become scorers, whose loops are compiled by Numba."""
