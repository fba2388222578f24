"""A soak test: mixed traffic to a real server on loopback, while things go wrong around it."""
