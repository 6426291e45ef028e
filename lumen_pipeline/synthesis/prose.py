"""The overview of a page: an LLM's prose, of which only the sentences that their citations support are kept.

The LLM is told no bands or labels, so that only a change of beliefs needs new prose.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import islice
from typing import Literal, get_args

from pydantic import BaseModel

from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.models.cache import Origins
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Line, Task, read_prompt
from lumen_pipeline.synthesis.markup import month, render
from lumen_pipeline.synthesis.outline import FRAME_ORDER, Entry, Outline

# With the prompt and the reply, this fits the smallest context that the settings allow. The page lists every belief.
MAX_BYTES = 5400
FACT_BYTES = 55  # besides the statement
MAX_PAIRS = 6

MIN_FACTS = 2
MAX_SENTENCES = 16
MAX_CITATIONS = 6
LONGEST_SENTENCE = 500

Part = Literal["views", "history", "unresolved"]
# Each sentence with the facts that it cites, and their messages. None for a sentence that is not checked yet.
Checker = Callable[[Sequence[tuple[str, list[str]]], Origins], Sequence[bool | None]]


@dataclass(frozen=True, slots=True)
class Fact:
    """A belief as the LLM is told it, with the numbers of its successor and its rivals."""

    entry: Entry
    successor: int | None
    opponents: tuple[int, ...]
    zone: tzinfo

    @property
    def origins(self) -> tuple[str, ...]:
        return tuple(claim.message_key for claim in self.entry.claims)

    @property
    def sentence(self) -> str:
        """The fact in full, for the model that checks prose against it."""
        belief = self.entry.belief
        ended = f", and no longer so since {_day(belief.valid_to, self.zone)}" if belief.valid_to else ""
        contested = ", in conflict with another fact and not settled" if self.opponents else ""
        return f"{belief.statement} (Said on {_day(belief.valid_from, self.zone)}{ended}{contested}.)"


class Sentence(BaseModel):
    part: Part
    text: str
    facts: list[int]


class Overview(BaseModel):
    sentences: list[Sentence]


WRITE = Task("write", "write", read_prompt(__package__, "prose"), Overview, 60, 0.45, activity="Writing pages")


@dataclass(frozen=True, slots=True)
class Cited:
    part: Part
    text: str
    entries: tuple[Entry, ...]


def facts_of(outline: Outline) -> dict[int, Fact]:
    """Choose the facts that fit in a prompt, and number them in the order said."""
    chosen: dict[str, Entry] = {}
    room = MAX_BYTES
    for group in _by_importance(outline):
        new = {entry.belief.belief_id: entry for entry in group if entry.belief.belief_id not in chosen}
        size = sum(len(entry.belief.statement.encode()) + FACT_BYTES for entry in new.values())
        if size <= room and all(map(_is_firm, group)):
            chosen |= new
            room -= size
    ordered = sorted(chosen.values(), key=lambda entry: entry.first)
    numbers = {entry.belief.belief_id: number for number, entry in enumerate(ordered, start=1)}
    sides = [(pair.earlier.belief.belief_id, pair.later.belief.belief_id) for pair in outline.tensions]
    against = [(numbers[a], numbers[b]) for a, b in sides if a in numbers and b in numbers]
    return {
        number: Fact(
            entry,
            numbers.get(entry.belief.superseded_by or ""),
            tuple(sorted(a + b - number for a, b in against if number in (a, b))),
            outline.zone,
        )
        for number, entry in enumerate(ordered, start=1)
    }


def question_for(facts: dict[int, Fact]) -> Item:
    """Return the LLM's question for one page."""
    origins = {key for fact in facts.values() for key in fact.origins}
    return Item({"facts": [_line(number, fact) for number, fact in facts.items()]}, tuple(sorted(origins)))


def write_overviews(llm: Llm, check: Checker, outlines: Mapping[str, Outline]) -> dict[str, str]:
    """Return the overviews as Markdown, by topic id. A page with no answer, or with unchecked sentences, has none."""
    pages = {key: facts for key in sorted(outlines) if len(facts := facts_of(outlines[key])) >= MIN_FACTS}
    answers = llm.answers(WRITE, [question_for(facts) for facts in pages.values()])
    written = {key: answer.sentences[:MAX_SENTENCES] for key, answer in zip(pages, answers, strict=True) if answer}
    drafts = {
        key: [each for each in sentences if _is_acceptable(each, pages[key])] for key, sentences in written.items()
    }
    sources = [(each, [pages[key][n] for n in _cited(each)]) for key, draft in drafts.items() for each in draft]
    verdicts = iter(
        check(
            [(one_line(each.text), [fact.sentence for fact in facts]) for each, facts in sources],
            # A sentence may echo any fact that its writer saw.
            [question_for(pages[key]).origins for key, draft in drafts.items() for _ in draft],
        )
    )
    overviews = {}
    for key, draft in drafts.items():
        backed = list(islice(verdicts, len(draft)))
        kept = [
            Cited(each.part, each.text, tuple(pages[key][number].entry for number in _cited(each)))
            for each, verdict in zip(draft, backed, strict=True)
            if verdict
        ]
        llm.accounts.counts["sentences_dropped"] += len(written[key]) - len(kept) - backed.count(None)
        if kept and None not in backed:
            overviews[key] = _render(kept, outlines[key])
    return overviews


def _by_importance(outline: Outline) -> Iterator[tuple[Entry, ...]]:
    """Yield groups of entries, the most important first. Both sides of a tension are in one group."""
    contested = {entry.belief.belief_id for pair in outline.tensions for entry in (pair.earlier, pair.later)}
    tensions = outline.tensions[:MAX_PAIRS]
    yield from ((pair.earlier, pair.later) for pair in tensions)
    changes = [pair for pair in outline.changes if pair.later.belief.belief_id not in contested]
    yield from ((pair.earlier, pair.later) for pair in changes[:MAX_PAIRS])
    rest = [entry for entry in outline.entries if entry.current and entry.belief.belief_id not in contested]
    rest.sort(key=lambda entry: entry.first, reverse=True)
    rest.sort(key=lambda entry: (-entry.belief.witnesses, FRAME_ORDER.get(entry.belief.frame, 2)))
    yield from ((entry,) for entry in rest)


def _is_firm(entry: Entry) -> bool:
    """Return True if prose may use the entry. It would hide the others' marks, and a declared one has no quote."""
    return entry.belief.origin in ("stated", "summary") and entry.belief.state != "suspect"


def _line(number: int, fact: Fact) -> Line:
    belief = fact.entry.belief
    line: dict[str, object] = {"n": number, "fact": belief.statement, "said": _day(belief.valid_from, fact.zone)}
    if not fact.entry.current:
        line["replaced_by"] = fact.successor or "a later fact"
    return line | ({"conflicts_with": fact.opponents} if fact.opponents else {})


def _day(moment: datetime, zone: tzinfo) -> str:
    day = local_day(moment, zone)
    return f"{day.day} {month(day)}"


def _cited(sentence: Sentence) -> list[int]:
    return sorted(set(sentence.facts))


def _is_acceptable(sentence: Sentence, facts: Mapping[int, Fact]) -> bool:
    """Return True if a sentence cites real facts, both sides of any tension, and ended facts only as history."""
    cited = set(sentence.facts)
    if not (0 < len(cited) <= MAX_CITATIONS and cited <= facts.keys()):
        return False
    one_sided = any(facts[n].opponents and not cited & set(facts[n].opponents) for n in cited)
    resolved = sentence.part != "unresolved" and any(facts[n].opponents for n in cited)
    invented = sentence.part == "unresolved" and not any(facts[n].opponents for n in cited)
    ended = [facts[n] for n in cited if not facts[n].entry.current]
    revived = bool(ended) and (sentence.part != "history" or not any(fact.successor in cited for fact in ended))
    return 0 < len(one_line(sentence.text)) <= LONGEST_SENTENCE and not (one_sided or resolved or invented or revived)


def _render(kept: Sequence[Cited], outline: Outline) -> str:
    """Render the sentences with their footnotes. A tension that they leave out is added in plain words."""
    told = [{entry.belief.belief_id for entry in each.entries} for each in kept]
    untold = [
        pair
        for pair in outline.tensions
        if not any({pair.earlier.belief.belief_id, pair.later.belief.belief_id} <= ids for ids in told)
    ]
    added = [
        Cited("unresolved", f"{a.belief.statement} Against that, and not settled: {b.belief.statement}", (a, b))
        for a, b in ((pair.earlier, pair.later) for pair in untold[:MAX_PAIRS])
    ]
    paragraphs = [[each for each in (*kept, *added) if each.part == part] for part in get_args(Part)]
    notes = {entry.belief.belief_id: entry for part in paragraphs for each in part for entry in each.entries}
    numbers = {belief_id: number for number, belief_id in enumerate(notes, start=1)}
    more = len(untold) - len(added)
    return render("overview.md.j2", zone=outline.zone, paragraphs=paragraphs, notes=notes, numbers=numbers, more=more)
