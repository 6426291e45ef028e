"""Attention: choose which belief, question or goal to think about next, and think about it."""
