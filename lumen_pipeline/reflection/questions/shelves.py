"""What is kept about questions. The queue is not, and the user's answers are in the journal."""

from lumen_pipeline.core.rows.questions import Proposal, QueueClock, Raised
from lumen_pipeline.reflection.shelf import Shelf

RAISED = Shelf("raised_questions", Raised)
PROPOSALS = Shelf("proposed_answers", Proposal)
CLOCK = Shelf("queue_clock", QueueClock)
