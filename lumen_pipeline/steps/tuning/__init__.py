"""Apply the adopted tuning during a run. `reflection.tuning` evaluates and adopts new ones."""
