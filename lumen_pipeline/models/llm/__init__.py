"""LLM back ends, and all that stands between them and a stage: packing, the cap, retries and the usage log."""
