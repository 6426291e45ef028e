"""Look into a question: in the memory first, then on the web."""
