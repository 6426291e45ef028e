"""The overview of a page: an LLM's prose, of which only the sentences that their citations back are kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, get_args

from pydantic import BaseModel

from lumen_pipeline.core.text import one_line
from lumen_pipeline.models.cache import Origins
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Task, read_prompt
from lumen_pipeline.synthesis.markup import render
from lumen_pipeline.synthesis.outline import Entry, Outline
from lumen_pipeline.synthesis.prose_facts import MOST_PAIRS, Fact, facts_of, question_for

FEWEST_FACTS = 2
MOST_SENTENCES = 16
MOST_CITATIONS = 6
LONGEST_SENTENCE = 500

Part = Literal["views", "history", "unresolved"]
# Each sentence with the facts that it cites, and their messages. None for a sentence that is not checked yet.
Checker = Callable[[Sequence[tuple[str, list[str]]], Origins], Sequence[bool | None]]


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


def write_overviews(llm: Llm, check: Checker, outlines: Mapping[str, Outline]) -> dict[str, str]:
    """Markdown by topic id. A page without an answer, or with sentences that wait for their check, stays plain."""
    pages = {key: facts for key in sorted(outlines) if len(facts := facts_of(outlines[key])) >= FEWEST_FACTS}
    answers = llm.answers(WRITE, [question_for(facts) for facts in pages.values()])
    written = {key: answer.sentences[:MOST_SENTENCES] for key, answer in zip(pages, answers, strict=True) if answer}
    drafts = {key: [each for each in sentences if _is_fair(each, pages[key])] for key, sentences in written.items()}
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


def _cited(sentence: Sentence) -> list[int]:
    return sorted(set(sentence.facts))


def _is_fair(sentence: Sentence, facts: Mapping[int, Fact]) -> bool:
    """It cites real facts, never one side of a tension alone, and what has ended only as history."""
    cited = set(sentence.facts)
    if not (0 < len(cited) <= MOST_CITATIONS and cited <= facts.keys()):
        return False
    one_sided = any(facts[n].opponents and not cited & set(facts[n].opponents) for n in cited)
    settled = sentence.part != "unresolved" and any(facts[n].opponents for n in cited)
    invented = sentence.part == "unresolved" and not any(facts[n].opponents for n in cited)
    ended = [facts[n] for n in cited if not facts[n].entry.current]
    revived = bool(ended) and (sentence.part != "history" or not any(fact.successor in cited for fact in ended))
    return 0 < len(one_line(sentence.text)) <= LONGEST_SENTENCE and not (one_sided or settled or invented or revived)


def _render(kept: Sequence[Cited], outline: Outline) -> str:
    """A tension that the prose leaves out is added in plain words."""
    told = [{entry.belief.belief_id for entry in each.entries} for each in kept]
    untold = [
        pair
        for pair in outline.tensions
        if not any({pair.earlier.belief.belief_id, pair.later.belief.belief_id} <= ids for ids in told)
    ]
    added = [
        Cited("unresolved", f"{a.belief.statement} Against that, and not settled: {b.belief.statement}", (a, b))
        for a, b in ((pair.earlier, pair.later) for pair in untold[:MOST_PAIRS])
    ]
    paragraphs = [[each for each in (*kept, *added) if each.part == part] for part in get_args(Part)]
    notes = {entry.belief.belief_id: entry for part in paragraphs for each in part for entry in each.entries}
    numbers = {belief_id: number for number, belief_id in enumerate(notes, start=1)}
    more = len(untold) - len(added)
    return render("overview.md.j2", zone=outline.zone, paragraphs=paragraphs, notes=notes, numbers=numbers, more=more)
