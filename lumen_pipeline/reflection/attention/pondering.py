"""Thoughts from an LLM. One that names what its facts do not is thrown away."""

from pydantic import BaseModel

from lumen_pipeline.claims.llm.verification import ADDRESS
from lumen_pipeline.claims.verification import NAME
from lumen_pipeline.core.rows.reflection import Tier
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.language.markers import numbers
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.attention.arithmetic import Idea, Matter
from lumen_pipeline.reflection.tiers import Consulted
from lumen_pipeline.synthesis.markup import day, month

MOST_FACTS = 8
LONGEST_THOUGHT, LONGEST_QUESTION = 600, 200


class Pondered(BaseModel):
    thought: str
    facts: list[int]
    question: str


THINK = Task("think", "reflect", read_prompt(__package__, "think"), Pondered, 150, activity="Thinking")


def ponder(matter: Matter, way: str, wanted: Tier) -> tuple[Idea | None, Consulted[Pondered], tuple[str, ...]]:
    """The idea if it is valid, what was asked of whom, and the messages that the model was shown."""
    tick, concern = matter.tick, matter.concern
    beliefs = list(dict.fromkeys([*matter.beliefs[-4:], *matter.replaced[-2:], *matter.related]))[:MOST_FACTS]
    facts = [
        {"n": number, "fact": belief.statement, "since": day(belief.valid_from, tick.zone), "state": belief.state}
        for number, belief in enumerate(beliefs, 1)
    ]
    shown = tuple(sorted({*concern.message_keys, *tick.messages_of(belief.belief_id for belief in beliefs)}))
    item = Item({"matter": concern.text, "way": way, "facts": facts}, shown)
    asked = tick.tiers.consult(THINK, item, wanted)
    return _validated(asked.answer, matter, beliefs) if asked.answer else None, asked, shown


def _validated(answer: Pondered, matter: Matter, beliefs: list[GroundedBelief]) -> Idea | None:
    if not all(1 <= number <= len(beliefs) for number in answer.facts) or (beliefs and not answer.facts):
        return None
    cited = [beliefs[number - 1] for number in dict.fromkeys(answer.facts)]
    days = [local_day(each.valid_from, matter.tick.zone) for each in cited]
    facts = [f"{each.subject} {each.statement} {on} {month(on)}" for each, on in zip(cited, days, strict=True)]
    source = " ".join([matter.tick.settings.user, matter.concern.text, *facts])
    thought, question = one_line(answer.thought), one_line(answer.question)
    if not 0 < len(thought) <= LONGEST_THOUGHT or not _keeps_to(thought, source):
        return None
    asks = question.endswith("?") and len(question) <= LONGEST_QUESTION and _keeps_to(question, source)
    # A question about a question would breed for ever.
    asks = asks and matter.concern.kind != "question"
    ids = tuple(belief.belief_id for belief in cited)
    return Idea(thought, ids, "asked", question) if asks else Idea(thought, ids)


def _keeps_to(text: str, source: str) -> bool:
    sentences = text.replace("? ", ". ").replace("! ", ". ")
    names = (*NAME.findall(sentences), *ADDRESS.findall(text))
    return all(name.casefold() in source.casefold() for name in names) and numbers(text) <= numbers(source) | {2}
