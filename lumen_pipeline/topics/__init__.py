"""Summaries, their vectors, and the topics that they fall into."""
