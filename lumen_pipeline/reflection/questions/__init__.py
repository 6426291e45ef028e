"""The question queue: a function of the store, the journal and a clock. It calls no model."""
