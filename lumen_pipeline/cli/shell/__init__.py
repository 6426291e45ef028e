"""The verbs that `lumen shell` and `lumen beliefs` share, and how their results read."""
