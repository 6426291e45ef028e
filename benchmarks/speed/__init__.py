"""Lumen's speed beside its baselines, all in one run. docs/speed.md gives the method."""
