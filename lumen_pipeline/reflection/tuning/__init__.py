"""Learn from the user's corrections which claims and clashes to doubt."""
