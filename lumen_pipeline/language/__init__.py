"""English as every stage reads it: words, dates, negation and hedges."""
