"""Give memory back to the system between the large models, so that their peaks do not add up."""

import pyarrow as pa


def release_memory() -> None:
    """Return freed memory. The allocator would keep it for the thread that had it, and the models run on others."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
