"""Beliefs and hits as short lines, for people and for agents."""

from lumen_pipeline.query.marking import marked, one_line
from lumen_pipeline.query.recall.hits import Hit
from lumen_pipeline.query.recall.relevance import relevant
from lumen_pipeline.query.voices import warning
from lumen_pipeline.rows.beliefs import Belief

SHORT_ID = 8
WARNINGS = {
    "superseded": "No longer true: ",
    "disputed": "Disputed by the user: ",
    "contracted": "Withdrawn: ",
    "decayed": "May be out of date: ",
    "suspect": "In doubt: ",
}


def belief_line(belief: Belief, exact: bool = False) -> str:
    """A band and dates stay the same from day to day. `exact` adds the confidence and the whole id."""
    since = belief.valid_from.date()
    details = [
        f"{belief.band} {belief.confidence:.2f}" if exact else belief.band,
        f"{since} to {belief.valid_to.date()}" if belief.valid_to else f"since {since}",
        *(["inferred"] if belief.origin == "inferred" else []),
        one_line(belief.belief_id if exact or belief.origin == "declared" else belief.belief_id[:SHORT_ID]),
    ]
    return f"{WARNINGS.get(belief.state, '')}{one_line(belief.statement)} ({', '.join(details)})"


def said_line(hit: Hit, words: str) -> str:
    asked = f", asked “{one_line(hit.in_reply_to)}”" if hit.in_reply_to and words == hit.passage else ""
    return f"{hit.said_at.date()} {one_line(hit.speaker)}{asked}: {warning(hit.not_own_words)}“{one_line(words)}”"


def hit_lines(hit: Hit, around: bool = False) -> list[str]:
    """All that there is to say about a hit. `around` gives the whole passage and not only the quote."""
    source = f" [{one_line(', '.join(hit.message_ids))}]"
    return [
        *([belief_line(hit.belief, exact=True)] if hit.belief else []),
        *([said_line(hit, hit.passage if around else hit.quote) + source] if hit.quote else []),
        *([f"Now: {belief_line(hit.replaced_by)}"] if hit.replaced_by else []),
        *(f"Against that: {belief_line(rival)}" for rival in hit.rivals),
        *(belief_line(old) for old in hit.outdated if around or not hit.belief),
    ]


def numbered(hits: list[Hit]) -> str:
    return "\n".join(f"{number}. " + "\n   ".join(hit_lines(hit)) for number, hit in enumerate(hits, 1))


def report(hits: list[Hit]) -> str:
    caution = "" if relevant(hits) else "Nothing fits well. These come closest:\n"
    return marked(caution + numbered(hits) if hits else "Nothing was found.")
