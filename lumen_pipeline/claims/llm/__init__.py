"""The claim stages with an LLM. The built-in models handle whatever it has not answered."""
