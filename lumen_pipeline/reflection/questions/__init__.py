"""The question queue. It is computed from the store, the journal and a clock, and calls no model."""
