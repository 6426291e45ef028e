"""Search over beliefs and the messages that they rest on. docs/how-it-works.md describes the method."""
