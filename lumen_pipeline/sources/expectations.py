"""What must hold of messages."""

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.store.expectations import Suite

MESSAGES = Suite(Message, ("message_key",), ranges={"position": (0, None)})
