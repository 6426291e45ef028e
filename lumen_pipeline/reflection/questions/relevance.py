"""Decide which beliefs a good assistant would ask about without being prompted.

A question costs the user's attention, and a needless one costs their trust. So "still?" is asked only of the few things
that do change and that advice depends on: the speaker's own home, work, medication and long-running plans. Names,
family, traits, diagnoses, tools, habits and other people's lives are left until a conversation changes them.
"""

import re
from functools import cache
from importlib.resources import files

from lumen_pipeline.language.words import in_dictionary
from lumen_pipeline.reflection.goals.patterns import HABIT, HORIZON, LIFE
from lumen_pipeline.reflection.grammar import MAX_SUBJECT_WORDS, Clause, lemma_of
from lumen_pipeline.reflection.questions.beliefs import BeliefHistory
from lumen_pipeline.reflection.questions.wording import intent_of

DWELLING = r"(?:flat|apartment|house|home|room|studio|condo|place)"
# Each is matched at the start of the verb's lemma and what follows it.
HOME = re.compile(
    rf"live (?:in|at|near|alone|abroad|outside|with (?:their|his|her|[A-Z]))|be (?:based|living) in "
    rf"|(?:rent|share|be renting) (?:\S+ ){{0,3}}{DWELLING}\b"
)
WORK = re.compile(
    r"(?:work|be working) (?:(?:at|for|as|in) |remotely|from home|(?:part|full)[- ]time|nights|shifts)"
    r"|(?:teach|study|be studying) (?:\S+ ){0,3}at |be (?:self-employed|employed|unemployed|freelanc|between jobs)"
    r"|be on (?:\w+ )?(?:leave|sabbatical)\b"
)
TAKING = re.compile(r"(?:take|be taking|be on) (?P<what>.+)")
MEDICINE = re.compile(r"\d ?(?:mg|mcg|µg|iu)\b|\b(?:medication|medicine|meds|tablets|pills|antidepressants)\b", re.I)
ROLE = re.compile(r"be an? (?P<title>[^,(]+?)(?: (?:at|for|with|in|on|of|who|and|by) .*| ?[,(].*)?")
# Matched against the whole of what the speaker owns, and then the verb: "job is", "flat is in".
OWNED = re.compile(rf"(?:current |day )?(?:(?:job|employer|address|dose) is |{DWELLING} is in [A-Z])")
# The verbs of the patterns above.
VERBS = frozenset(("be", "live", "rent", "share", "work", "teach", "study", "take"))

LONG_RUNNING = re.compile(
    r"(?:learn|study|train for|save|move (?:to|abroad)|apply (?:for|to)|(?:aim|look) for)\b"
    r"|.*\d\S* (?:a|per) (?:week|month|year)\b"
)
# These come round whatever anyone does.
CALENDAR_EVENT = re.compile(r"(?:birthday|anniversary)(?:$|,| is| falls| will| on)|\bturn(?:s|ing)? \d+\b", re.I)


def is_worth_checking(belief: BeliefHistory, user: str) -> bool:
    """Return True if the belief is about the speaker's own home, work or medication."""
    statement = belief.current.statement
    opening = statement.split()[: MAX_SUBJECT_WORDS + 1]
    # Most statements are ruled out without parsing. In "Dana's a nurse" the verb is no word of its own.
    if VERBS.isdisjoint(map(lemma_of, opening)) and "s a" not in statement:
        return False
    if not (clause := belief.clause) or clause.scope:
        return False
    speaker = _speaker(belief, user)
    if clause.subject.casefold().startswith(owner := f"{speaker}'s ".casefold()):
        return bool(OWNED.match(f"{clause.subject[len(owner) :]} {clause.verb} {clause.rest}"))
    said = f"{clause.lemma} {re.sub(r'^(?:now|also|currently|still) ', '', clause.rest)}"
    return _is_by(clause, speaker) and bool(HOME.match(said) or _is_work(said) or _is_medication(said))


def is_long_running(plan: BeliefHistory, user: str) -> bool:
    """Return True if a plan is the speaker's own and takes months, so that it can still be under way much later."""
    intent = intent_of(plan.clause) if plan.clause and _is_by(plan.clause, _speaker(plan, user)) else None
    if not intent:
        return False
    aim = f"{intent.verb} {intent.rest}".replace(" their ", " my ")  # the patterns of goals are in the first person
    return bool(LONG_RUNNING.match(aim) or LIFE.match(aim) or HABIT.search(aim) or HORIZON.search(aim))


def is_calendar_event(statement: str) -> bool:
    """Return True for a birthday or the like, of which nobody asks whether it happened. A party is not one."""
    planned = re.search(r"\b(?:for|before|by|after) (?:\S+ ){1,3}(?:birthday|anniversary)|\bbefore \S+ turn", statement)
    return bool(CALENDAR_EVENT.search(statement.rstrip("."))) and not planned


def _speaker(belief: BeliefHistory, user: str) -> str:
    return belief.claims[-1].speaker if belief.claims and belief.current.origin == "stated" else user


def _is_by(clause: Clause, speaker: str) -> bool:
    return speaker.casefold() in clause.subject.casefold().split(" and ")


def _is_work(said: str) -> bool:
    role = ROLE.fullmatch(said)
    title = role["title"].lower().split() if role else []
    ended_or_hobby = not {"former", "retired", "amateur", "keen", "qualified", "trained"}.isdisjoint(title)
    return bool(WORK.match(said) or (title and title[-1] in _occupations() and not ended_or_hobby))


def _is_medication(said: str) -> bool:
    """Return True for a dose, or for taking something whose name is long and in no dictionary, as a drug's is."""
    if not (taken := TAKING.fullmatch(said)):
        return False
    name = taken["what"].split()[0]
    return bool(MEDICINE.search(said)) or (bool(re.fullmatch("[a-z]{7,}", name)) and not in_dictionary(name))


@cache
def _occupations() -> frozenset[str]:
    lines = files(__package__).joinpath("occupations.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
