"""Counting on the request path, and showing the counts to Prometheus."""
