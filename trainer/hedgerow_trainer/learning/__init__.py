"""What every method stands on: the encoded table, jobs, options, sampling and workers."""
