"""Trains the adapters and heads that ship in `lumen_pipeline/models/weights`."""
