"""Answers to questions, alone or in a conversation."""
