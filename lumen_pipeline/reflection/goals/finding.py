"""Find the lasting aims that people state in their own words. No model is asked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.markers import is_hedged
from lumen_pipeline.language.periods import deadline_in, find_deadlines
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.reflection.goals import cues
from lumen_pipeline.reflection.goals.voice import Sentence, own_sentences
from lumen_pipeline.reflection.goals.wording import terms, verb_and_object
from lumen_pipeline.reflection.grammar import capitalised, is_verb, lemma_of

MOST_WORDS = 25
SHORTEST_PURSUIT = timedelta(days=14)

CLAUSE_END = re.compile(
    r"[;!?(]|[,:.](?!\d)(?=\s|$)|\s[-–—]+\s|—| (?:but|so|because|cos|since|although|though|which|while|if|unless"
    r"|whatever|for me|please|and (?:I|we|it|my|our|the \w+ (?:is|are|has)|then|need|want|wondered"
    r"|would)|any (?:tips|ideas|advice)"
    r"|(?<!learn )(?:how|what|where) (?:do|should|can|would|is|are)|can you|could you)\b",
    re.IGNORECASE,
)
CLAUSE_START = re.compile(r"[,;]|\b(?:and|but|so)\b", re.IGNORECASE)
# "What I want to do in the end is teach."
CLEFT = re.compile(r"^(?:do|achieve)(?: [\w-]+){0,3} is (?:to )?", re.IGNORECASE)
# "Get it done" and "make them proud" cannot be understood alone.
DANGLING = re.compile(r"\b(?:it|them|him|her|that|those|there|one|something|anything|everything)\b(?! day)", re.I)
VACUOUS = re.compile(r"\b(?:my|our|those|the) (?:\w+ )?(?:dreams|goals|best)\b(?! \w)|\bdreams? come", re.I)


@dataclass(frozen=True, slots=True)
class Aim:
    """One saying of a goal."""

    sentence: Sentence
    statement: str
    deadline: datetime | None
    firm: bool
    """False for what someone only feels that they should do."""

    @property
    def aim_id(self) -> str:
        return self.id_in(self.sentence.message.message_key)

    def id_in(self, message_key: str) -> str:
        """Its id in another copy of its message."""
        return content_hash(message_key, self.sentence.start)


def find_aims(messages: Iterable[Message], skipped: Iterable[VoiceSpan] = ()) -> list[Aim]:
    """At most one to a sentence, in the order of saying. `skipped` are the pasted and invented spans."""
    found = [aim for sentence in own_sentences(messages, cues.HINT, skipped) if (aim := _aim_in(sentence))]
    return sorted(found, key=lambda aim: (aim.sentence.message.said_at, aim.sentence.message.position, aim.aim_id))


def _aim_in(sentence: Sentence) -> Aim | None:
    words = sentence.words
    for cue in cues.CUES:
        for match in cue.pattern.finditer(words):
            end = CLAUSE_END.search(words, match.end() - 1)
            stop = end.start() if end else len(words)
            if sentence.means(match.start()) and words[stop : stop + 3] != " if":
                aim = match.expand(cue.opening) + words[match.end() : stop]
                purpose = (match.groupdict().get("aside") or "").strip(", ")
                if purpose.startswith("for ") and not terms(re.sub(r"\d", "", aim)):  # "my goal for the exam is 80"
                    aim += f" {purpose}"
                asked = words[stop : stop + 1] == "?" and not cue.opening.startswith("keep")
                if not asked and (found := _weigh(sentence, cue.force, words[: match.end()], aim)):
                    return found
    named = cues.NAMED_AFTER.match(words)
    return _weigh(sentence, "named", "", named["aim"]) if named and sentence.means(named.end()) else None


def _weigh(sentence: Sentence, force: cues.Force, lead: str, words: str) -> Aim | None:
    message, aim = sentence.message, _as_command(words, force)
    if not aim or not 2 <= len(aim.split()) <= MOST_WORDS or VACUOUS.search(aim):
        return None
    if not cues.LIFE.match(aim) and not any(term.isalpha() for term in verb_and_object(aim)[1]):
        return None
    if cues.ERRAND.search(aim) or cues.SMALL_VERB.match(aim) or DANGLING.search(" ".join(aim.split()[:3])):
        return None
    # Of what comes before the cue, only its own clause and an opening such as "By June," speak of the aim.
    opens_with_time = any(when.start == 0 for when in find_deadlines(lead)) or cues.HORIZON.match(lead)
    opening = lead.partition(",")[0] if opens_with_time else ""
    near = f"{aim}, {opening}, {CLAUSE_START.split(lead)[-1]}"
    said = message.said_at
    deadline = deadline_in(near, message.said_on or said.date())
    if re.search(r"\b(?:here|today|tonight)\b", lead, re.I) or (deadline and deadline - said < timedelta(days=3)):
        return None
    firm = force != "musing" and not is_hedged(f"{lead} {aim}")
    lasting = force == "named" or _lasts(force, aim, near, deadline is None or deadline - said >= SHORTEST_PURSUIT)
    if not lasting and (force != "musing" or deadline or DANGLING.search(aim)):
        return None
    statement = resolve_dates(aim, message.said_on, ahead=True) if message.said_on else aim
    return Aim(sentence, capitalised(statement), None if message.time_estimated else deadline, firm)


def _lasts(force: cues.Force, aim: str, near: str, far_enough: bool) -> bool:
    """A phrase like "in May" may only date an outing. "By May" and "this year" leave time to work."""
    bounded = any(
        when.lead in ("by", "before", "within")
        or (force == "wish" and when.year and when.lead == "for")
        or (when.step and (when.count or (force == "wish" and when.unit == "year")))
        for when in find_deadlines(near)
    )
    of_life = cues.LIFE.match(aim) or (force == "wish" and cues.HABIT.search(aim))
    return bool(cues.HORIZON.search(near) or (far_enough and (bounded or of_life)))


def _as_command(aim: str, force: cues.Force) -> str | None:
    """The aim with a plain verb first. A thing that is named as a goal needs a number or a date to be one."""
    first, _, rest = CLEFT.sub("", " ".join(aim.split())).partition(" ")
    if first.lower() in ("finally", "really", "eventually", "ultimately", "just", "actually", "someday"):
        first, _, rest = rest.partition(" ")
    verb = lemma_of(first.lower()) if first.lower().endswith("ing") else first.lower()
    if is_verb(verb):
        return f"{verb} {rest}".strip()
    measured = re.search(r"\d", aim) or find_deadlines(aim)
    return f"aim for {first} {rest}".strip() if measured and force in ("named", "wish") else None
