"""Forgetting: choose what goes, write a tombstone without text, then make every file agree with it."""
