"""Word a belief as a question, and an answer as a statement."""

import re
from dataclasses import dataclass, replace

from lumen_pipeline.language.markers import is_negated
from lumen_pipeline.language.periods import window_of
from lumen_pipeline.reflection.grammar import (
    AUXILIARIES,
    DETERMINERS,
    Clause,
    capitalised,
    inflected,
    is_absolute,
    is_plural,
    is_third_person,
    is_verb,
    lemma_of,
    parse,
    stems,
    to_second_person,
    uncapitalised,
    without_afterthought,
)
from lumen_pipeline.reflection.questions.beliefs import BeliefHistory
from lumen_pipeline.synthesis.markup import month

WISHES = "want|plan|hope|intend|aim|need|expect|mean|decide"
INTENTION = re.compile(
    rf"(?:(?P<wish>{WISHES})(?:s|d|ed)? to|(?:is|are) (?:also )?(?:going to|gonna|(?:plann|hop|intend|aim)ing to|"
    r"about to|due to|set to)|has decided to|would like to|will|wanna) (?P<action>.+)"
)
PROGRESSIVE = re.compile(r"(?:is|are|will be|decided they are) (?:also )?(?P<verb>\w+ing) (?P<rest>.+)")
ON_A_DAY = re.compile(r" on \d{1,2} [A-Z][a-z]+ 20\d\d")
TIMELESS = re.compile(r"\b(?:now|also|currently|still|nowadays|these days)\b ?")
LEANING = re.compile(r"(?:he|she|it|its|they|his|her|their|them|this|that|these|those)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Intent:
    """A plan, parsed as who was to do what."""

    scope: str
    who: str
    verb: str
    rest: str
    wish: str = "plan"


def intent_of(clause: Clause) -> Intent | None:
    said = f"{clause.verb} {clause.rest}"
    if (found := INTENTION.fullmatch(said)) and not found["action"].startswith("be "):
        verb, _, rest = found["action"].partition(" ")
        if verb.islower() and is_verb(verb) and verb not in ("not", "never"):
            wish = found["wish"] if found["wish"] in ("want", "hope", "need") else "plan"
            return Intent(clause.scope, clause.subject, verb, rest, wish)
    found = PROGRESSIVE.fullmatch(said)
    if found and lemma_of(found["verb"]) not in (found["verb"], "think", "consider", "look", "plan", "hope"):
        return Intent(clause.scope, clause.subject, lemma_of(found["verb"]), found["rest"])
    return None


def ask_still(belief: BeliefHistory, user: str) -> str:
    """Ask whether a belief still holds, as in "Do you still live in Boston?"."""
    clause = belief.clause
    if not clause or not _takes_still(clause):
        return f"Is it still true that {_reported(belief, user)}?"
    you = clause.subject.casefold() == user.casefold()
    adverbs, rest = (TIMELESS.sub("", part).strip(" ,") for part in (clause.adverbs, clause.rest))
    rest = without_afterthought(rest)
    if clause.verb in ("is", "are"):
        many = is_plural(clause.subject.split()[-1]) and DETERMINERS.isdisjoint(clause.subject.split()[1:])
        helper, verb = "are" if you or many else clause.verb, ""
    else:
        helper = "do" if you or not (is_third_person(clause.verb) or clause.verb in ("has", "does")) else "does"
        verb, first = clause.lemma, rest.partition(" ")[0]
        if verb == "have" and first == "got":
            rest = rest.removeprefix("got")
        elif verb == "do" and is_verb(first):  # "does cycle" only stresses
            verb = ""
    # Converted as one sentence, so that a later "their" or a second verb follows the subject.
    said = _to_user(f"{clause.subject} still {adverbs} {verb} {rest}", belief, user)
    return _scoped(clause.scope, f"{helper} {said}?")


def ask_outcome(belief: BeliefHistory, user: str) -> str:
    """Ask how a plan went, as in "You planned to run a marathon in May 2026. Did it happen?"."""
    clause = parse(_with_year(belief), belief.current.subject)
    if clause and (intent := intent_of(clause)):
        person = intent.who.casefold() in (user.casefold(), belief.current.subject.casefold())
        was = "were" if clause.verb == "are" else "was"
        meant = inflected(intent.wish, "VBD") if person or intent.wish != "plan" else f"{was} due"
        said = _to_user(f"{intent.who} {meant} to {intent.verb} {without_afterthought(intent.rest)}", belief, user)
        return _scoped(intent.scope, f"{said}. Did it happen?")
    if clause and clause.verb in ("is", "are"):
        said = _to_user(f"{clause.subject} {'was' if clause.verb == 'is' else 'were'} {clause.rest}", belief, user)
        return _scoped(clause.scope, f"{said}. Did it happen?")
    if clause and clause.is_past:
        said = _to_user(f"{clause.subject} {clause.adverbs} {clause.verb} {clause.rest}", belief, user)
        return _scoped(clause.scope, f"{said}. Did it go ahead?")
    return f"In {month(belief.said_on)} {_who_said(belief, user)} {_cited(belief, user)}. Did it happen?"


def ask_which(one: BeliefHistory, other: BeliefHistory, user: str) -> str:
    """Ask which of two conflicting beliefs is right."""
    first, second = (month(belief.said_on) for belief in (one, other))
    tellers = _who_said(one, user), _who_said(other, user)
    again = f"later {tellers[1]}" if first == second else f"in {second} {tellers[1]}"
    absolute = is_absolute(one.current.statement, other.current.statement)
    said = f"in {first} {tellers[0]} {_cited(one, user)}, but {again} {_cited(other, user)}"
    said = f"About {_scope(other)}: {said}" if _scope(other) else capitalised(said)
    return f"{said}. Which is right{'' if absolute else ', or did it change'}?"


def ask_whether(belief: BeliefHistory, user: str) -> str:
    """Ask whether a doubted belief is right."""
    return (
        f"Is it right that {_reported(belief, user)}?"
        if belief.clause
        else f"Is this right: “{belief.current.statement}”?"
    )


def state_ended(belief: BeliefHistory) -> str:
    """Return the statement that a "no" to "Do you still ...?" makes."""
    clause = belief.clause
    if not clause or not _takes_still(clause):
        return f"This is no longer true: {belief.current.statement.rstrip('.')}"
    rest = TIMELESS.sub("", clause.rest).strip(" ,")
    verb = f"{clause.verb} no longer" if clause.verb in ("is", "are") else f"no longer {clause.verb}"
    return _stated(replace(clause, verb=verb, rest=rest.removeprefix("got ")))


def state_outcome(belief: BeliefHistory, happened: bool) -> str:
    """Return the statement that a plan did or did not happen."""
    clause = parse(_with_year(belief), belief.current.subject)
    if not clause or not (intent := intent_of(clause)):
        return f"This {'went' if happened else 'did not go'} ahead: {_with_year(belief).rstrip('.')}"
    verb = inflected(intent.verb, "VBD") if happened else f"did not {intent.verb}"
    return _stated(Clause(intent.scope, intent.who, "", verb, intent.rest))


def _reported(belief: BeliefHistory, user: str) -> str:
    """Return the statement as reported speech, addressed to the user."""
    scope = _scope(belief)
    said = _to_user(belief.current.statement.removeprefix(f"{scope}: ").rstrip("."), belief, user)
    return f"in {scope} {said}" if scope else said


def _cited(belief: BeliefHistory, user: str) -> str:
    """Return the speaker's own words if they can be understood alone, and otherwise the statement."""
    quote = belief.quote.strip(" .,;")
    whole = len(belief.terms & stems(quote)) >= 0.6 * len(belief.terms) and not LEANING.match(quote)
    if quote and (whole or not belief.clause):
        return f"“{quote}”"
    statement = belief.current.statement.removeprefix(f"{_scope(belief)}: ").rstrip(".")
    return f"that {_to_user(statement, belief, user)}" if belief.clause else f"“{statement}”"


def _with_year(belief: BeliefHistory) -> str:
    """Return the statement with the year that was implied when it was said."""
    window = window_of(belief.current.statement, belief.said_on)
    if not window:
        return belief.current.statement
    # "Last night" became a date too, which is not the plan's.
    return ON_A_DAY.sub(
        lambda day: day[0] if (own := window_of(day[0], belief.said_on)) and own.end == window.end else "",
        window.dated(belief.current.statement),
    )


def _takes_still(clause: Clause) -> bool:
    if is_negated(f"{clause.adverbs} {clause.verb} {clause.rest.partition(' ')[0]}") or clause.is_past:
        return False
    plain = clause.verb in ("is", "are", "has", "have", "does", "do") and clause.next_word != "been"
    return plain or clause.verb not in {*AUXILIARIES, "wanna", "gonna"}


def _to_user(text: str, belief: BeliefHistory, user: str) -> str:
    text = " ".join(text.split())
    if belief.current.origin == "summary" and text.startswith(f"{user} ") and not belief.names:
        text = re.sub(r"\b(?:his|her)\b(?= \w)", f"{user}'s".replace("\\", r"\\"), text)
    said = to_second_person(text, user, belief.quote if belief.current.origin == "stated" else "")
    return said if said.startswith(belief.current.subject) else uncapitalised(said)


def _who_said(belief: BeliefHistory, user: str) -> str:
    if belief.current.origin in ("summary", "inferred"):
        return "a summary said" if belief.current.origin == "summary" else "you agreed"
    speaker = belief.claims[-1].speaker if belief.claims else user
    return "you said" if speaker == user else f"{speaker} said"


def _scope(belief: BeliefHistory) -> str:
    return belief.current.subject if belief.current.statement.startswith(f"{belief.current.subject}: ") else ""


def _scoped(scope: str, text: str) -> str:
    return f"For {scope}, {text}" if scope else capitalised(text)


def _stated(clause: Clause) -> str:
    said = f"{clause.subject} {clause.verb} {clause.rest}".strip()
    return f"{clause.scope}: {said}" if clause.scope else said
