"""Hear when people say that they have reached a goal, or given it up. What only may mean so is `unclear`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.goals import Goal, GoalEvent, Happening
from lumen_pipeline.language.markers import is_hedged, is_negated
from lumen_pipeline.reflection.goals.cues import HABIT
from lumen_pipeline.reflection.goals.finding import CLAUSE_END
from lumen_pipeline.reflection.goals.voice import Sentence, own_sentences
from lumen_pipeline.reflection.goals.wording import amounts, terms, verb_and_object
from lumen_pipeline.reflection.grammar import lemma_of

_SELF = r"(?:\b(?:I|we)(?:'ve|'m|'re| have| am| are)? |^)(?:(?:finally|just|actually|officially|now|also|already) )*"
GIVEN_UP = re.compile(
    rf"{_SELF}(?:(?:gave|given|giving) up (?:on|trying to|the (?:idea|plan|goal) (?:of|to))"
    rf"|abandoned|shelved|called off"
    r"|(?:pulled|dropped|pulling|dropping) out of|decided (?:not to|against)|no longer(?: (?:want|plan|intend|trying"
    r"|planning|going) to)?|(?:not|don't)(?: (?:want|trying|planning|going) to)?(?= [^,.]* any ?more))"
    r" (?P<rest>.+)",
    re.IGNORECASE,
)
DEED = re.compile(rf"{_SELF}(?P<managed>managed to |succeeded in )?(?=(?P<rest>(?P<verb>[a-z]+) .+))", re.IGNORECASE)
OBJECT_END = re.compile(r" (?:in|on|at|with|for|from|after|last|yesterday|today|this|and|any ?more)\b", re.IGNORECASE)
COMPLETING = frozenset(["finish", "complete", "pass", "achieve", "reach"])
SAME_IN_THE_PAST = frozenset(["quit", "hit", "cut", "set", "read", "put"])
# Aims that are a matter of degree: having done some of it is not the end.
GRADUAL = re.compile(r"(?:learn|improve|lose|gain|save|grow|expand|reduce|cut|build|practi[sc]e|get better)\b", re.I)
PARTLY = re.compile(r"\b(?:half|part|some|most|almost|nearly|again|once|ago|but|except|draft|mock|practice)\b", re.I)


def find_closings(
    goals: Sequence[Goal], messages: Iterable[Message], user: str, skipped: Iterable[VoiceSpan] = ()
) -> Iterator[GoalEvent]:
    about = {goal.goal_id: verb_and_object(goal.statement)[1] for goal in goals}
    # A stem may end in a letter that its word lacks.
    starts = sorted({re.escape(term[: max(len(term) - 1, 3)]) for things in about.values() for term in things})
    if not starts:
        return
    for sentence in own_sentences(messages, re.compile(rf"\b(?:{'|'.join(starts)})", re.IGNORECASE), skipped):
        message, words = sentence.message, terms(sentence.words)
        for goal in goals:
            later = message.said_at > goal.created_at and not message.time_estimated
            if not later or goal.subject not in (None, message.voice(user)) or words.isdisjoint(about[goal.goal_id]):
                continue
            if kind := _verdict(goal.statement, sentence):
                yield GoalEvent(
                    event_id=content_hash(goal.goal_id, message.message_key, sentence.start),
                    goal_id=goal.goal_id,
                    kind=kind,
                    happened_at=message.said_at,
                    quote=sentence.quote,
                    speaker=message.voice(user),
                    message_key=message.message_key,
                )


def _verdict(statement: str, sentence: Sentence) -> Happening | None:
    words = sentence.words
    verb, things = verb_and_object(statement)
    doubted = is_hedged(words) or words.endswith("?")
    if (match := GIVEN_UP.search(words)) and sentence.means(match.start()):
        clause = _clause(match["rest"])
        doing, named = verb_and_object(_with_plain_verb(clause))
        direct = terms(OBJECT_END.split(clause)[0])
        same_deed = doing == verb or not (doing and verb)
        if (same_deed and things & named) or (direct and direct <= things):
            whole = things <= terms(clause) and terms(clause) - things <= terms(" ".join(clause.split()[:1]))
            # Whoever no longer smokes has not given up on quitting.
            opposite = verb == "quit" and doing != "quit"
            return "abandoned" if whole and not doubted and not opposite else "unclear"
    if HABIT.search(statement) or verb == "track":
        return None
    for match in DEED.finditer(words):
        typed, clause = match["verb"].lower(), _clause(match["rest"])
        plain = _with_plain_verb(clause)
        past = typed in SAME_IN_THE_PAST or (plain.split()[:1] != [typed] and not typed.endswith(("ing", "s")))
        if not (past or match["managed"]) or is_negated(clause) or not sentence.means(match.start()):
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
