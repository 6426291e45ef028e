"""Search over beliefs and the messages that they rest on. docs/recall.md describes the method."""
