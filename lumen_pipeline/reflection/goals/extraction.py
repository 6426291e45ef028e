"""Find, by patterns alone, the sentences in which people state a goal, reach it or give it up."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from lumen_pipeline.claims.passages import prose_ranges
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.markers import is_hedged, is_negated
from lumen_pipeline.language.periods import deadline_in, find_deadlines
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.query.voices import not_own
from lumen_pipeline.reflection.goals.patterns import (
    CUES,
    ERRAND,
    HABIT,
    HINT,
    HORIZON,
    LIFE,
    NAMED_AFTER,
    SMALL_VERB,
    Force,
    amounts,
    terms,
    verb_and_object,
)
from lumen_pipeline.reflection.goals.rows import Goal, GoalEvent, Happening
from lumen_pipeline.reflection.grammar import capitalised, is_verb, lemma_of

MAX_SENTENCE_LENGTH = 600

SENTENCE = re.compile(r"\S(?:[^.!?\n]|[.!?](?=[^\s.!?]))*[.!?]*")
QUOTED = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»|`[^`]*`|(?<!\w)[\'‘](?:[^\'‘’\n]|(?<=\w)[\'’](?=\w))+[\'’](?!\w)')
# The rest of the conversation may be make-believe.
ROLE_PLAY = re.compile(
    r"\b(?:role-?play\w*|role play|(?:let'?s|please|now) pretend|(?:stay|speak|answer|reply) in character)\b"
    r"|(?:^|[.!?] )(?:pretend|act as|you are playing|let'?s play)\b",
    re.IGNORECASE,
)
# The rest of the message is made up, supposed or somebody else's.
NOT_OWN_VOICE = re.compile(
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
# A phrase that follows one of these in its sentence is not asserted.
NOT_ASSERTED = re.compile(
    r"\b(?:if|unless|whether|in case|even though|as though|used to|wish|lol|lmao|jk|joking|kidding|not that|not like"
    r"|said|says?|told|tells|wrote|writes|asked|asks|thinks|thought|claims?|assumes?|(?:don'?t|do not) think|never)\b"
    r"|\b(?:do|does|did|should|would|could|can|shall|will|am|are|have) $",
    re.IGNORECASE,
)

MAX_WORDS = 25
MIN_DURATION = timedelta(days=14)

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

_SELF = r"(?:\b(?:I|we)(?:'ve|'m|'re| have| am| are)? |^)(?:(?:finally|just|actually|officially|now|also|already) )*"
GIVEN_UP = re.compile(
    rf"{_SELF}(?:(?:gave|given|giving) up (?:on|trying to|the (?:idea|plan|goal) (?:of|to))"
    rf"|abandoned|shelved|called off"
    r"|(?:pulled|dropped|pulling|dropping) out of|decided (?:not to|against)|no longer(?: (?:want|plan|intend|trying"
    r"|planning|going) to)?|(?:not|don't)(?: (?:want|trying|planning|going) to)?(?= [^,.]* any ?more))"
    r" (?P<rest>.+)",
    re.IGNORECASE,
)
ACTION = re.compile(rf"{_SELF}(?P<managed>managed to |succeeded in )?(?=(?P<rest>(?P<verb>[a-z]+) .+))", re.IGNORECASE)
OBJECT_END = re.compile(r" (?:in|on|at|with|for|from|after|last|yesterday|today|this|and|any ?more)\b", re.IGNORECASE)
COMPLETING = frozenset(["finish", "complete", "pass", "achieve", "reach"])
SAME_IN_THE_PAST = frozenset(["quit", "hit", "cut", "set", "read", "put"])
# Aims that are a matter of degree: having done some of it is not the end.
GRADUAL = re.compile(r"(?:learn|improve|lose|gain|save|grow|expand|reduce|cut|build|practi[sc]e|get better)\b", re.I)
PARTLY = re.compile(r"\b(?:half|part|some|most|almost|nearly|again|once|ago|but|except|draft|mock|practice)\b", re.I)


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence that a person wrote in their own voice."""

    message: Message
    start: int
    end: int
    words: str
    """As typed and of the same length, but with plain apostrophes and with quotations blanked out."""

    @property
    def quote(self) -> str:
        return self.message.text[self.start : self.end]

    def is_asserted(self, offset: int) -> bool:
        """Return True if the phrase that starts at `offset` is asserted, and not supposed, reported or asked."""
        return not NOT_ASSERTED.search(self.words[:offset])


@dataclass(frozen=True, slots=True)
class Aim:
    """One mention of a goal."""

    sentence: Sentence
    statement: str
    deadline: datetime | None
    firm: bool
    """False for what someone only feels that they should do."""

    @property
    def aim_id(self) -> str:
        return self.id_in(self.sentence.message.message_key)

    def id_in(self, message_key: str) -> str:
        """Return the id that it has in another copy of its message."""
        return content_hash(message_key, self.sentence.start)


def find_aims(messages: Iterable[Message], skipped: Iterable[VoiceSpan] = ()) -> list[Aim]:
    """Return the mentions of goals in the order of saying, at most one for each sentence."""
    found = [aim for sentence in _own_sentences(messages, HINT, skipped) if (aim := _aim_in(sentence))]
    return sorted(found, key=lambda aim: (aim.sentence.message.said_at, aim.sentence.message.position, aim.aim_id))


def find_closings(
    goals: Sequence[Goal], messages: Iterable[Message], user: str, skipped: Iterable[VoiceSpan] = ()
) -> Iterator[GoalEvent]:
    """Yield an event wherever someone says that they reached a goal or gave it up. A doubtful one is `unclear`."""
    about = {goal.goal_id: verb_and_object(goal.statement)[1] for goal in goals}
    # A stem may end in a letter that its word lacks.
    starts = sorted({re.escape(term[: max(len(term) - 1, 3)]) for things in about.values() for term in things})
    if not starts:
        return
    for sentence in _own_sentences(messages, re.compile(rf"\b(?:{'|'.join(starts)})", re.IGNORECASE), skipped):
        message, words = sentence.message, terms(sentence.words)
        for goal in goals:
            later = message.said_at > goal.created_at and not message.time_estimated
            if not later or goal.subject not in (None, message.voice(user)) or words.isdisjoint(about[goal.goal_id]):
                continue
            if kind := _closing_kind(goal.statement, sentence):
                yield GoalEvent(
                    event_id=content_hash(goal.goal_id, message.message_key, sentence.start),
                    goal_id=goal.goal_id,
                    kind=kind,
                    happened_at=message.said_at,
                    quote=sentence.quote,
                    speaker=message.voice(user),
                    message_key=message.message_key,
                )


def _own_sentences(
    messages: Iterable[Message], hint: re.Pattern[str], skipped: Iterable[VoiceSpan]
) -> Iterator[Sentence]:
    """Yield the sentences in people's own voice that match `hint`. `skipped` are the pasted and invented spans."""
    spans: dict[str, list[VoiceSpan]] = {}
    for span in skipped:
        spans.setdefault(span.message_key, []).append(span)
    playing = set()
    people = (message for message in messages if message.role == "user")
    for message in sorted(people, key=lambda message: (message.conversation_key, message.position)):
        text = message.text.replace("’", "'")
        if ROLE_PLAY.search(text):
            playing.add(message.conversation_key)
        if message.conversation_key in playing or not hint.search(text):
            continue
        text = QUOTED.sub(lambda match: "\0" * len(match[0]), text)
        borrowed = NOT_OWN_VOICE.search(text)
        stop = borrowed.start() if borrowed else len(text)
        for start, end in prose_ranges(message.text):
            for found in SENTENCE.finditer(text, start, end):
                words = found[0].rstrip()
                first, last = found.start(), found.start() + len(words)
                own = last <= stop + 1 and not not_own(first, last, spans.get(message.message_key, ()))
                if own and len(words) <= MAX_SENTENCE_LENGTH and hint.search(words):
                    yield Sentence(message, first, last, words)


def _aim_in(sentence: Sentence) -> Aim | None:
    words = sentence.words
    for cue in CUES:
        for match in cue.pattern.finditer(words):
            end = CLAUSE_END.search(words, match.end() - 1)
            stop = end.start() if end else len(words)
            if sentence.is_asserted(match.start()) and words[stop : stop + 3] != " if":
                aim = match.expand(cue.opening) + words[match.end() : stop]
                purpose = (match.groupdict().get("aside") or "").strip(", ")
                if purpose.startswith("for ") and not terms(re.sub(r"\d", "", aim)):  # "my goal for the exam is 80"
                    aim += f" {purpose}"
                asked = words[stop : stop + 1] == "?" and not cue.opening.startswith("keep")
                if not asked and (found := _accept_aim(sentence, cue.force, words[: match.end()], aim)):
                    return found
    named = NAMED_AFTER.match(words)
    return _accept_aim(sentence, "named", "", named["aim"]) if named and sentence.is_asserted(named.end()) else None


def _accept_aim(sentence: Sentence, force: Force, lead: str, words: str) -> Aim | None:
    """Return the aim that follows a cue, unless it is an errand, vague or short-lived."""
    message, aim = sentence.message, _as_command(words, force)
    if not aim or not 2 <= len(aim.split()) <= MAX_WORDS or VACUOUS.search(aim):
        return None
    if not LIFE.match(aim) and not any(term.isalpha() for term in verb_and_object(aim)[1]):
        return None
    if ERRAND.search(aim) or SMALL_VERB.match(aim) or DANGLING.search(" ".join(aim.split()[:3])):
        return None
    # Of what comes before the cue, only its own clause and an opening such as "By June," speak of the aim.
    opens_with_time = any(when.start == 0 for when in find_deadlines(lead)) or HORIZON.match(lead)
    opening = lead.partition(",")[0] if opens_with_time else ""
    near = f"{aim}, {opening}, {CLAUSE_START.split(lead)[-1]}"
    said = message.said_at
    deadline = deadline_in(near, message.said_on or said.date())
    if re.search(r"\b(?:here|today|tonight)\b", lead, re.I) or (deadline and deadline - said < timedelta(days=3)):
        return None
    firm = force != "musing" and not is_hedged(f"{lead} {aim}")
    lasting = force == "named" or _lasts(force, aim, near, deadline is None or deadline - said >= MIN_DURATION)
    if not lasting and (force != "musing" or deadline or DANGLING.search(aim)):
        return None
    statement = resolve_dates(aim, message.said_on, ahead=True) if message.said_on else aim
    return Aim(sentence, capitalised(statement), None if message.time_estimated else deadline, firm)


def _lasts(force: Force, aim: str, near: str, far_enough: bool) -> bool:
    """Return True for a lasting aim. "In May" may only date an outing, while "by May" leaves time to work."""
    bounded = any(
        when.lead in ("by", "before", "within")
        or (force == "wish" and when.year and when.lead == "for")
        or (when.step and (when.count or (force == "wish" and when.unit == "year")))
        for when in find_deadlines(near)
    )
    of_life = LIFE.match(aim) or (force == "wish" and HABIT.search(aim))
    return bool(HORIZON.search(near) or (far_enough and (bounded or of_life)))


def _as_command(aim: str, force: Force) -> str | None:
    """Return the aim with a base verb first. Without a verb it needs a number or a date to be a goal."""
    first, _, rest = CLEFT.sub("", " ".join(aim.split())).partition(" ")
    if first.lower() in ("finally", "really", "eventually", "ultimately", "just", "actually", "someday"):
        first, _, rest = rest.partition(" ")
    verb = lemma_of(first.lower()) if first.lower().endswith("ing") else first.lower()
    if is_verb(verb):
        return f"{verb} {rest}".strip()
    measured = re.search(r"\d", aim) or find_deadlines(aim)
    return f"aim for {first} {rest}".strip() if measured and force in ("named", "wish") else None


def _closing_kind(statement: str, sentence: Sentence) -> Happening | None:
    words = sentence.words
    verb, things = verb_and_object(statement)
    doubted = is_hedged(words) or words.endswith("?")
    if (match := GIVEN_UP.search(words)) and sentence.is_asserted(match.start()):
        clause = _clause(match["rest"])
        doing, named = verb_and_object(_with_plain_verb(clause))
        direct = terms(OBJECT_END.split(clause)[0])
        same_action = doing == verb or not (doing and verb)
        if (same_action and things & named) or (direct and direct <= things):
            whole = things <= terms(clause) and terms(clause) - things <= terms(" ".join(clause.split()[:1]))
            # "I no longer smoke" does not abandon the goal "Quit smoking".
            opposite = verb == "quit" and doing != "quit"
            return "abandoned" if whole and not doubted and not opposite else "unclear"
    if HABIT.search(statement) or verb == "track":
        return None
    for match in ACTION.finditer(words):
        typed, clause = match["verb"].lower(), _clause(match["rest"])
        plain = _with_plain_verb(clause)
        past = typed in SAME_IN_THE_PAST or (plain.split()[:1] != [typed] and not typed.endswith(("ing", "s")))
        if not (past or match["managed"]) or is_negated(clause) or not sentence.is_asserted(match.start()):
            continue
        done, named = verb_and_object(plain)
        direct = verb_and_object(OBJECT_END.split(plain)[0])[1]
        if direct and direct <= things and done and (done == verb or done in COMPLETING or not verb):
            open_ended = GRADUAL.match(statement) and not amounts(statement)
            fitting = done == verb or (done in COMPLETING and not verb)
            sure = fitting and things <= named and not (doubted or open_ended or PARTLY.search(words))
            return "achieved" if sure else "unclear"
    return None


def _clause(words: str) -> str:
    return CLAUSE_END.split(words)[0]


def _with_plain_verb(clause: str) -> str:
    first, _, rest = clause.partition(" ")
    return f"{lemma_of(first.lower())} {rest}"
