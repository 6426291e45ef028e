"""What is kept about questions. The user's answers are not: they are in the journal."""

from lumen_pipeline.reflection.shelf import Shelf
from lumen_pipeline.rows.questions import Proposal, Question, Raised

QUESTIONS = Shelf("questions", Question)
"""The queue as it was last formed, for publishing. Nothing is formed from it."""
RAISED = Shelf("raised_questions", Raised)
PROPOSALS = Shelf("proposed_answers", Proposal)
