"""Trains the heads that ship in `lumen_pipeline/models/weights`."""
