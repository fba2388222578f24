"""Which models are stored, and which are in memory."""
