"""Measures of the shipped code. `python -m benchmarks.quality` runs them."""
