"""What the memory itself holds on a question. It takes no key: a small reranker judges what recall finds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lumen_pipeline.beliefs.model import RETIRED
from lumen_pipeline.claims.verification import NAME
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.models.light.reranker import relevance
from lumen_pipeline.query.memory import GroundedBelief, Memory
from lumen_pipeline.query.recall.hits import Hit
from lumen_pipeline.reflection.grammar import is_past, parse, stems
from lumen_pipeline.reflection.research.agenda import ABOUT_THE_WORLD, may_be_sent
from lumen_pipeline.reflection.research.passages import sentence_spans

HITS, READ = 10, 24
# The reranker's log odds. Words that give a new value fit the old statement badly, so less is asked of them.
CONCERNS, BEARS, ANSWERS = 0.0, 3.0, 5.5
SHORTEST_WORDS = 3
OWN = re.compile(r"\b(?:my|your)\b", re.IGNORECASE)
SELF = re.compile(r"\b(?:I|me|you)\b", re.IGNORECASE)
IGNORANCE = re.compile(
    r"\b(?:(?:do|does|did|can|could)(?: not|n['’]?t|not|['’]t) (?:\w+ )?(?:know|remember|recall|say|tell)"
    r"|no (?:idea|clue)|forg[eo]t(?:ten)?|not (?:\w+ )?(?:sure|certain)|unsure|dunno|idk|wonder(?:s|ing)?|find out)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Remembered:
    hit: Hit
    fit: float

    @property
    def answers(self) -> bool:
        return self.fit >= ANSWERS


def remember(question: Question, memory: Memory, user: str, doubted: Sequence[GroundedBelief]) -> Remembered | None:
    """The words that raised a question cannot answer it. Whether something still holds, only later words can."""
    asks_to_confirm = doubted and question.kind not in ABOUT_THE_WORLD
    sought = " ".join(belief.statement for belief in doubted) if asks_to_confirm else question.text
    asks_for_news = not doubted and not may_be_sent(question)
    since = question.raised_at if asks_for_news else datetime.min
    if asks_to_confirm:
        since = max(belief.last_confirmed_at for belief in doubted)
    hits = [
        hit
        for hit in memory.recall(_in_third_person(sought, user), HITS)
        if hit.said_at > since
        and set(hit.message_keys).isdisjoint(question.message_keys)
        and not (hit.belief and hit.belief.belief_id in question.belief_ids)
    ]
    return best_of(sought, hits, user, doubted if asks_to_confirm else ())


def best_of(question: str, hits: Sequence[Hit], user: str, doubted: Sequence[GroundedBelief] = ()) -> Remembered | None:
    candidates = [
        each
        for hit in hits
        for each in _assertions(hit)
        if not IGNORANCE.search(each.quote) and (not doubted or any(_speaks_of(each, one) for one in doubted))
    ][:READ]
    if not candidates:
        return None
    texts = [hit.statement if hit.belief else _in_third_person(hit.statement, hit.speaker) for hit in candidates]
    fits = relevance(_in_third_person(question, user), texts)
    best = int(fits.argmax())
    return Remembered(candidates[best], float(fits[best])) if fits[best] >= (CONCERNS if doubted else BEARS) else None


def _speaks_of(hit: Hit, belief: GroundedBelief) -> bool:
    """Whether it repeats the belief's value, or the role that has it: "Ola" or "boss" for "Dana's boss is Ola"."""
    if not (clause := parse(belief.statement, belief.subject)):
        return False
    role = stems(clause.subject) if clause.verb in ("is", "are") and not is_past(clause.next_word) else frozenset()
    value = stems(" ".join(NAME.findall(f"is {clause.rest}")) or clause.rest)
    said, owner = stems(hit.statement), stems(belief.subject)
    return any(words and words <= said for words in (role - owner, value - owner))


def _assertions(hit: Hit) -> list[Hit]:
    """Return what may answer: nothing pasted, invented, said by an assistant, out of date or itself a question."""
    if hit.not_own_words:
        return []
    if hit.belief:
        return [] if hit.belief.state in RETIRED else [hit]
    if hit.speaker == "(assistant)" or hit.outdated:
        return []
    said = (hit.passage[start:end] for start, end in sentence_spans(hit.passage))
    told = (words for words in said if len(words.split()) >= SHORTEST_WORDS and not words.endswith(("?", "？")))
    return [replace(hit, statement=words, quote=words) for words in told]


def _in_third_person(text: str, name: str) -> str:
    """Only the reranker reads it, so its grammar does not matter."""
    return SELF.sub(lambda _: name, OWN.sub(lambda _: f"{name}'s", text))
