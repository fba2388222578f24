"""Labelled rows, the schema that they imply, and their encoded form."""
