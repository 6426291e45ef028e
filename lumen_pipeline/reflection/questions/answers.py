"""Interpret the user's answer to a question, and work out what it changes in the beliefs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.confidence import CEILING
from lumen_pipeline.beliefs.model import Document, Node, Record, Version
from lumen_pipeline.claims.third_person import to_third_person
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.language.markers import is_hedged, is_negated
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.reflection.grammar import capitalised, is_past, lemma_of, stems
from lumen_pipeline.reflection.questions.beliefs import BeliefHistory
from lumen_pipeline.reflection.questions.rows import Question, QuestionKind, reason_for, reviews_goal
from lumen_pipeline.reflection.questions.wording import state_ended, state_outcome

Stance = Literal[
    "unknown", "yes", "no", "wrong", "later", "done", "first", "second", "changed", "both", "neither", "words"
]

BREAK = r"(?:\s*[,.;:!—–]+\s*|\s+-\s+|\s*$)"
YES = r"y|yes|yeah|yep|yup|sure|correct|right|true|indeed|of course|absolutely|definitely"
NO = r"n|no|nope|nah"
UNKNOWN = re.compile(
    r"\?+$|(?:(?:hm+|um+|honestly|sorry|well|no),? )?(?:i(?:'m| am)? )?(?:really |honestly |just |still )?(?:have )?"
    r"(?:(?:do not|don'?t|can'?t|cannot|couldn'?t) (?:really |quite )?(?:know|remember|recall|say|tell)"
    r"|no (?:idea|clue)|not (?:really |quite |too )?(?:sure|certain)|unsure|dunno|idk|maybe|who knows|i forget)\b"
)
# For each stance, the words that take it when they stand alone or before a comma.
LEADS: dict[QuestionKind, dict[Stance, str]] = {
    "tension": {
        "first": r"1|(?:the )?(?:first|former|older|earlier)(?: one)?(?: is (?:right|true|correct))?",
        "second": r"2|(?:the )?(?:second|latter|newer|later)(?: one)?(?: is (?:right|true|correct))?",
        "both": r"b|both(?: hold| are (?:true|right|correct))?",
        "changed": r"c|(?:it |that |things )?(?:has |have )?changed",
        "neither": r"neither(?: is (?:right|true))?|both (?:are )?wrong",
    },
    "fading": {
        "wrong": rf"(?:(?:{NO}),? )?(?:never|(?:that's |that is )?wrong|(?:i |it |that )?never (?:did|was|have|had)"
        r"|(?:it |that )?was never true)",
        "no": rf"{NO}|not any ?more|no longer|not now|i don'?t(?: any ?more)?|i'm not",
        "yes": rf"{YES}|(?:i )?still(?: do| am| is| true)?|i do|i am|it is",
    },
    "plan": {
        "later": rf"(?:(?:{NO}),? )?(?:not yet|later|(?:it(?:'s| is| was| got) )?(?:postponed|delayed))",
        "no": rf"{NO}|(?:it |i |we )?(?:did not|didn'?t)(?: happen)?|(?:it was )?cancell?ed|(?:it )?never happened",
        "yes": rf"{YES}|done|(?:it|i|we) did|it happened",
    },
    "goal": {
        "done": rf"(?:(?:{NO}|{YES})\W+)?(?:(?:i|we|it|that|all)(?:'ve|'s|'m| have| is)? )?(?:already |finally )?"
        r"(?:done|did it|made it|finished|completed|achieved|reached)(?: it| that)?(?: (?:in|on|last) \w+(?: \d+)?)?",
        "no": rf"{NO}|not any ?more|no longer|i gave up",
        "yes": rf"{YES}|(?:i )?still(?: am)?|i am",
    },
    "doubt": {"wrong": rf"{NO}|never|wrong", "no": r"not any ?more|no longer", "yes": YES},
}
PLAIN: dict[Stance, str] = {"no": NO, "yes": YES}
# "Yes" and "no" need no comma after them, but "no problem at all" is no answer.
RUN_ON = re.compile(r"(?:yes|yeah|yep|no|nope|nah)(?= (?:i|we|it|he|she|they|my|our|but|still|not)\b)")
ENDING = re.compile(r"\b(?:quit|stopped|left|sold|dropped|cancell?ed|ditched|gave up|retired|any ?more|no longer)\b")
MOVING = re.compile(r"\b(?:moved|switched|changed|migrated|replaced|relocated)\b")
ADDING = re.compile(r"\b(?:also|too|as well|still)\b")
PUT_OFF = re.compile(r"\b(?:yet|postponed|delayed|rescheduled|pushed|put off|moved (?:it )?to|still|next)\b")
CALLED_OFF = re.compile(r"\b(?:cancell?ed|called (?:it )?off|fell through|pulled out|gave up|skipped|missed|dropped)\b")
SPEAKS = re.compile(r"(?:(?:i|we|he|she|it|they) )?(?:\w+ly |just |now )?(?P<verb>\w+)")

FILLER = stems("yes still true thanks thank please indeed anymore longer happened right really")
OWN_SENTENCE = re.compile(r"(?:i|we|my|our)\b\S* \S+ \S+", re.IGNORECASE)
NEEDS_CONTEXT = re.compile(r"\b(?:it|that|there|them|one|so)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Reply:
    """The side that an answer takes."""

    stance: Stance
    detail: str = ""
    """What it says besides."""


def read_reply(words: str, kind: QuestionKind, about: Sequence[BeliefHistory]) -> Reply:
    """Interpret an answer in the light of its question. An unclear answer takes no side."""
    text = " ".join(words.replace("’", "'").split())
    plain = "".join(letter.lower()[0] for letter in text)  # of the same length
    if UNKNOWN.match(plain):
        return Reply("unknown")
    for stance, lead in LEADS.get(kind, PLAIN).items():
        found = re.match(rf"(?:{lead}){BREAK}", plain)
        if not found and (run_on := RUN_ON.match(plain)) and re.fullmatch(lead, run_on[0]):
            found = run_on
        if found:
            detail = text[found.end() :].strip(" .")
            if is_hedged(detail) and len(detail.split()) <= 4:
                return Reply("unknown")
            put_off = kind == "plan" and stance == "no" and PUT_OFF.search(detail.lower())
            return Reply("later" if put_off else stance, detail)
    # An answer to another kind of question is a slip, and nothing to keep as a belief.
    others = (lead for leads in LEADS.values() for lead in leads.values())
    if kind in ("tension", "fading", "plan", "doubt") and any(re.fullmatch(lead, plain) for lead in others):
        return Reply("unknown")
    implied: Stance = "words"
    if not is_hedged(text) and not text.endswith("?"):
        if kind == "tension":
            implied = _side(plain, *about)
        elif kind == "plan":
            implied = _outcome(plain, about[0])
        elif kind in ("fading", "doubt"):
            implied = _state(plain, about[0])
    return Reply(implied, text.strip(" ."))


def changes_for(
    question: Question, about: Sequence[BeliefHistory], reply: Reply, words: str, user: str, now: datetime, today: date
) -> list[Change]:
    """Return the changes that an answer makes.

    The first one's reason names the question. A new statement rests on a record of the user's `words`.
    """
    name = content_hash("answer", question.question_id, words, now, length=15)
    record, new_id, ids = Record(f"r{name}", "event", words, now), f"u{name}", [belief.id for belief in about]
    known = FILLER.union(*(belief.terms for belief in about))
    detail = _in_third_person(reply.detail, user, today) if stems(reply.detail) - known else ""
    alone = detail if OWN_SENTENCE.match(reply.detail) and not NEEDS_CONTEXT.search(reply.detail) else ""
    frame = about[0].current.frame if question.kind in ("fading", "doubt") else "situation"
    # An answer that makes no sense alone is stored together with its question.
    aside = alone or f"Asked “{question.text}”, {_name(user)} said: “{words}”"
    statement = aside if detail or reply.stance == "words" else ""

    match question.kind, reply.stance:
        case "tension", "first" | "second":
            right, wrong = ids if reply.stance == "first" else ids[::-1]
            changes = [Change("dispute", wrong), Change("confirm", right)]
        case "tension", "changed" | "both":
            changes = [Change("supersede" if reply.stance == "changed" else "reconcile", ids[0], other=ids[1])]
        case "tension" | "fading" | "doubt", "neither" | "wrong":
            changes = [Change("dispute", each) for each in ids]
        case ("fading" | "doubt", "yes") | ("plan", "later"):
            changes, frame = [Change("confirm", ids[0])], about[0].current.frame
        case "fading" | "doubt", "no":
            replaces = alone and (MOVING.search(alone) or stems(reply.detail) & about[0].terms)
            statement = alone if replaces else _joined(state_ended(about[0]), detail)
            changes = [Change("supersede", ids[0], other=new_id)]
            frame = "situation" if frame == "plan" else frame
        case "plan", "yes" | "no":
            statement = _joined(state_outcome(about[0], reply.stance == "yes"), detail)
            changes, frame = [Change("supersede", ids[0], other=new_id)], "event"
        case "goal", "yes" | "no" | "done" if reviews_goal(question):
            # The goal is what changes. A bare "yes" is no belief.
            changes = [] if statement else [Change("declare", document=Document(records=[record]))]
        case _:
            changes, statement = [], aside

    if statement:
        statement = (
            statement
            if statement.startswith(tuple(belief.current.subject for belief in about))
            else capitalised(statement)
        )
        version = Version(
            now, statement if statement.endswith("”") else f"{statement}.", CEILING, now, frame, (record.id,)
        )
        subject = about[0].current.subject if about and question.kind not in ("goal", "follow_up") else user
        node = Node(new_id, (version,), subject, links=tuple(("references", each) for each in ids))
        # With a target, it is forgotten with the belief that was asked about.
        changes.insert(0, Change("declare", next(iter(ids), ""), document=Document(records=[record], beliefs=[node])))
    # Words that take no side leave a question about beliefs open.
    if reply.stance != "words" or question.kind in ("own", "goal", "follow_up"):
        changes[0] = replace(changes[0], reason=reason_for(question, reply.stance, record.id if statement else None))
    return changes


def _side(plain: str, one: BeliefHistory, other: BeliefHistory) -> Stance:
    """Return the side whose own words the answer repeats, as "tabs" for "prefers tabs" against "prefers spaces"."""
    said = stems(plain)
    first, second = said & (one.terms - other.terms), said & (other.terms - one.terms)
    if bool(first) == bool(second) or is_negated(plain) != is_negated((one if first else other).current.statement):
        return "words"
    if ENDING.search(plain) or re.search(r"\b(?:wrong|false|untrue|used to|from)\b", plain):
        return "words"
    if second and (MOVING.search(plain) or re.search(r"\bnow\b", plain)):
        return "changed"
    return "first" if first else "second"


def _outcome(plain: str, plan: BeliefHistory) -> Stance:
    """Return what an answer without a yes or no implies about a plan."""
    if PUT_OFF.search(plain):
        return "later"
    if re.match(r"(?:i|we|he|she|it|they) (?:did not|didn'?t|never|couldn'?t) (?:go|do|make|happen)", plain):
        return "no"
    if is_negated(plain):
        return "words"
    if CALLED_OFF.search(plain):
        return "no"
    verb = found["verb"] if (found := SPEAKS.match(plain)) else ""
    return "yes" if is_past(verb) and (stems(verb) & plan.terms or verb in ("went", "did", "finished")) else "words"


def _state(plain: str, belief: BeliefHistory) -> Stance:
    """Return what an answer without a yes or no implies about whether a belief still holds."""
    if not (clause := belief.clause) or is_negated(belief.current.statement):
        return "words"
    said, value = stems(plain), belief.names or (stems(clause.rest) & belief.terms)
    repeats = bool(value) and value <= said
    if re.search(r"\b(?:any ?more|no longer)\b", plain):
        return "no" if repeats or said <= belief.terms | stems("anymore longer") else "words"
    if is_negated(plain):
        return "words"
    if "still" in plain.split() and (repeats or said <= belief.terms | stems("still")):
        return "yes"
    if ADDING.search(plain):
        return "words"
    if ENDING.search(plain):
        return "no" if repeats or len(plain.split()) <= 2 or re.search(r"\b(?:it|there|that)\b", plain) else "words"
    if MOVING.search(plain):
        return "no" if not repeats or " from " in plain else "words"
    verb = found["verb"] if (found := SPEAKS.match(plain)) else ""
    role = stems(clause.subject) & belief.terms
    same_frame = role <= said if role else lemma_of(verb) == clause.lemma and not is_past(verb)
    if same_frame and repeats:
        return "yes"
    return (
        "no"
        if same_frame and value.isdisjoint(said) and re.search(r"\b(?:now|these days|instead)\b", plain)
        else "words"
    )


def _in_third_person(detail: str, user: str, today: date) -> str:
    detail = re.sub(r"^but ", "", detail, flags=re.IGNORECASE)
    return to_third_person(resolve_dates(detail, today), _name(user))


def _name(user: str) -> str:
    return user.lower() if user == DEFAULT_USER else user


def _joined(statement: str, detail: str) -> str:
    return f"{statement}: {detail}" if detail else statement
