"""Beliefs and hits as short lines, for people and for agents."""

from datetime import tzinfo

from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.core.times import local_day
from lumen_pipeline.query.marking import marked, one_line
from lumen_pipeline.query.recall.hits import Hit
from lumen_pipeline.query.recall.relevance import relevant
from lumen_pipeline.query.voices import warning

SHORT_ID = 8
WARNINGS = {
    "superseded": "No longer true: ",
    "disputed": "Disputed by the user: ",
    "contracted": "Withdrawn: ",
    "decayed": "May be out of date: ",
    "suspect": "In doubt: ",
}


def belief_line(belief: Belief, zone: tzinfo, exact: bool = False) -> str:
    """A band and dates stay the same from day to day. `exact` adds the confidence and the whole id."""
    since = local_day(belief.valid_from, zone)
    details = [
        f"{belief.band} {belief.confidence:.2f}" if exact else belief.band,
        f"{since} to {local_day(belief.valid_to, zone)}" if belief.valid_to else f"since {since}",
        *(["inferred"] if belief.origin == "inferred" else []),
        one_line(belief.belief_id if exact or belief.origin == "declared" else belief.belief_id[:SHORT_ID]),
    ]
    return f"{WARNINGS.get(belief.state, '')}{one_line(belief.statement)} ({', '.join(details)})"


def said_line(hit: Hit, words: str, zone: tzinfo) -> str:
    asked = f", asked “{one_line(hit.in_reply_to)}”" if hit.in_reply_to and words == hit.passage else ""
    day = local_day(hit.said_at, zone)
    return f"{day} {one_line(hit.speaker)}{asked}: {warning(hit.not_own_words)}“{one_line(words)}”"


def hit_lines(hit: Hit, zone: tzinfo, around: bool = False) -> list[str]:
    """All that there is to say about a hit. `around` gives the whole passage and not only the quote."""
    source = f" [{one_line(', '.join(hit.message_ids))}]"
    return [
        *([belief_line(hit.belief, zone, exact=True)] if hit.belief else []),
        *([said_line(hit, hit.passage if around else hit.quote, zone) + source] if hit.quote else []),
        *([f"Now: {belief_line(hit.replaced_by, zone)}"] if hit.replaced_by else []),
        *(f"Against that: {belief_line(rival, zone)}" for rival in hit.rivals),
        *(belief_line(old, zone) for old in hit.outdated if around or not hit.belief),
    ]


def numbered(hits: list[Hit], zone: tzinfo) -> str:
    return "\n".join(f"{number}. " + "\n   ".join(hit_lines(hit, zone)) for number, hit in enumerate(hits, 1))


def report(hits: list[Hit], zone: tzinfo) -> str:
    caution = "" if relevant(hits) else "Nothing fits well. These come closest:\n"
    return marked(caution + numbered(hits, zone) if hits else "Nothing was found.")
