"""The local models, the LLM back ends, and the cache that makes each of their results a one-time cost."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the hub's client reads this when it is first imported
