"""Learn from the user's corrections which claims and clashes to doubt. `steps.tuning` applies the result in a run."""
