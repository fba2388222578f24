"""Ways to build a tree of learners. Each is a dataclass of options with one function, `learn`."""
