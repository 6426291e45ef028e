"""Local models, and the cache that makes each of their results a one-time cost."""
