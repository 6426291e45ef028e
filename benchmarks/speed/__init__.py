"""Lumen's speed beside its baselines, all in one run. docs/reference/speed.md gives the method."""
