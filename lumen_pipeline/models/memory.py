"""Give memory back to the system between the large models, so that their peaks do not add up."""

from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from torch import nn


class Unloadable:
    """A model that holds its network in the cached property `_network`, which loads it again when it is needed."""

    def unload(self) -> None:
        if network := vars(self).pop("_network", None):
            discard(network)


def discard(network: "nn.Module") -> None:
    """Drop a network's weights now. peft's modules form cycles, which would hold them until a slow, full collection."""
    network.to("meta")


def release_memory() -> None:
    """Return freed memory. The allocator would keep it for the thread that had it, and the models run on others."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
