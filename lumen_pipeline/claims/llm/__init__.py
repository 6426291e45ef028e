"""The claim stages with an LLM. The built-in models stand in for whatever it has not answered."""
