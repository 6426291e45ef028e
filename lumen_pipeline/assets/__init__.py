"""The asset graph. Each asset describes a table and calls the step that builds it."""
