"""English as every stage reads it: dates and number words."""
