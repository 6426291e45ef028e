"""LLM back ends, and what every call goes through: packing, the cap, retries and the usage log."""
