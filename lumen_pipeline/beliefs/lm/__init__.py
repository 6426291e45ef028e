"""The .lm language: its grammar, and documents to and from text."""
