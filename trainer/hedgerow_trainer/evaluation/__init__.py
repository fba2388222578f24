"""How good a model is on held-out rows, and what is fitted on those rows."""
