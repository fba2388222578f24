"""The compiled part of the grower. It allocates nothing: `workspace` lays out all its memory."""
