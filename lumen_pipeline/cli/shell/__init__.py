"""The verbs that `lumen shell` and `lumen beliefs` share: their parsing, and the printing of their results."""
