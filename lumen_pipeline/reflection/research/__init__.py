"""Research: look for a question's answer in the memory first, and then on the web."""
