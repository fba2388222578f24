"""Which models exist on disk, and which are in memory."""
