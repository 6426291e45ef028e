"""The asset graph: one function for each table, which declares what it reads and calls its stage."""
