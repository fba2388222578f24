"""A piece of training: its rows, how they are sampled, and the workers that run it."""
