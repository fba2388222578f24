"""The two ports. Each has an event loop, which moves bytes to and from the service."""
