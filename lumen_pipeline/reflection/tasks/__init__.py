"""The faculties of reflection, and the tick that runs them."""
