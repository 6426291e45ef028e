"""The rows that stages hand to each other. Each field's annotation documents its column."""
