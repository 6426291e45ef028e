"""What to think about next, and what to think of it."""
