"""What must hold of summaries, their vectors and topics."""

from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Embedding, Summary, Topic, TopicEdge, TopicMember
from lumen_pipeline.store.expectations import SHARE, Check, Suite

COSINE = (-1.001, 1.001)  # single precision rounds a perfect match to just over 1
SUMMARY = (Summary, "summary_id")
TOPIC = (Topic, "topic_id")

SUMMARIES = Suite(Summary, ("summary_id",), references={"conversation_key": (Message, "conversation_key")})
EMBEDDINGS = Suite(Embedding, ("summary_id",), ranges={"vector": (0.999, 1.001)}, references={"summary_id": SUMMARY})
TOPICS = Suite(Topic, ("topic_id",), unique=("slug",))
MEMBERS = Suite(
    TopicMember,
    ("topic_id", "summary_id"),
    ranges={"similarity": COSINE},
    references={"topic_id": TOPIC, "summary_id": SUMMARY},
)
EDGES = Suite(
    TopicEdge, ("topic_a", "topic_b"), ranges={"weight": SHARE}, references={"topic_a": TOPIC, "topic_b": TOPIC}
)
ALIASES = Suite(Alias, ("old_id",), references={"id": TOPIC})

ONE_THEME = Check("one_theme", "No topic looks like two.", blocking=False)
