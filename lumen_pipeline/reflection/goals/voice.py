"""The sentences in which people speak for themselves, in earnest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lumen_pipeline.claims.passages import prose_ranges
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.query.voices import not_own

LONGEST_SENTENCE = 600

SENTENCE = re.compile(r"\S(?:[^.!?\n]|[.!?](?=[^\s.!?]))*[.!?]*")
QUOTED = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»|`[^`]*`|(?<!\w)[\'‘](?:[^\'‘’\n]|(?<=\w)[\'’](?=\w))+[\'’](?!\w)')
# The rest of the conversation may be make-believe.
PLAY = re.compile(
    r"\b(?:role-?play\w*|role play|(?:let'?s|please|now) pretend|(?:stay|speak|answer|reply) in character)\b"
    r"|(?:^|[.!?] )(?:pretend|act as|you are playing|let'?s play)\b",
    re.IGNORECASE,
)
# The rest of the message is made up, supposed or somebody else's.
BORROWED = re.compile(
    r"\b(?:write|draft|compose|continue|invent|make up|give me)\b[^.!?\n]{0,60}"
    r"\b(?:story|poem|scene|monologue|dialogue|song|lyrics|script|chapter|bio|sentences?|examples?|persona)\b"
    r"|\b(?:translate|proofread|paraphrase|rephrase|reword|rewrite|hypothetical\w*|suppos(?:e|ing)|for instance)\b"
    r"|(?:^|[.!?,] )(?:imagine|assume|let'?s say|say that|what if|for example|example:)"
    r"|\b(?:in|for) (?:my|our|the|this) (?:[\w&]+ )?(?:game|campaign|playthrough|story|screenplay)\b"
    r"|\b(?:my|the) (?:main )?(?:character|protagonist|narrator|villain)\b"
    r"|\b(?:here(?:'s| is| are)|below|following|this|these|wrote|writes|sent|says|said|reads|posted|from)\b"
    r"[^.!?\n:]{0,60}(?<!goals)(?<!goal)(?<!plan)(?<!thing)(?<!year)(?<!month)(?<!quarter):(?=\s)"
    r"|^(?:dear \w+|subject:|from:)",
    re.IGNORECASE | re.MULTILINE,
)
# Before a phrase in its sentence, each of these takes the force out of it.
UNMEANT = re.compile(
    r"\b(?:if|unless|whether|in case|even though|as though|used to|wish|lol|lmao|jk|joking|kidding|not that|not like"
    r"|said|says?|told|tells|wrote|writes|asked|asks|thinks|thought|claims?|assumes?|(?:don'?t|do not) think|never)\b"
    r"|\b(?:do|does|did|should|would|could|can|shall|will|am|are|have) $",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Sentence:
    message: Message
    start: int
    end: int
    words: str
    """As typed and of the same length, but with plain apostrophes and with quotations struck out."""

    @property
    def quote(self) -> str:
        return self.message.text[self.start : self.end]

    def means(self, place: int) -> bool:
        """Whether the phrase that starts here is asserted: not supposed, reported or asked."""
        return not UNMEANT.search(self.words[:place])


def own_sentences(
    messages: Iterable[Message], hint: re.Pattern[str], skipped: Iterable[VoiceSpan]
) -> Iterator[Sentence]:
    """Yield those that hold the hint, conversation by conversation. `skipped` are the pasted and invented spans."""
    spans: dict[str, list[VoiceSpan]] = {}
    for span in skipped:
        spans.setdefault(span.message_key, []).append(span)
    playing = set()
    people = (message for message in messages if message.role == "user")
    for message in sorted(people, key=lambda message: (message.conversation_key, message.position)):
        text = message.text.replace("’", "'")
        if PLAY.search(text):
            playing.add(message.conversation_key)
        if message.conversation_key in playing or not hint.search(text):
            continue
        text = QUOTED.sub(lambda match: "\0" * len(match[0]), text)
        borrowed = BORROWED.search(text)
        stop = borrowed.start() if borrowed else len(text)
        for start, end in prose_ranges(message.text):
            for found in SENTENCE.finditer(text, start, end):
                words = found[0].rstrip()
                first, last = found.start(), found.start() + len(words)
                own = last <= stop + 1 and not not_own(first, last, spans.get(message.message_key, ()))
                if own and len(words) <= LONGEST_SENTENCE and hint.search(words):
                    yield Sentence(message, first, last, words)
