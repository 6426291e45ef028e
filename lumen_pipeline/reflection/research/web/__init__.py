"""Web search: the providers, what may be sent to them, and how often."""
