"""Put a belief as a question, and an answer as a statement."""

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
    """A plan as who was to do what."""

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


def ask_still(held: BeliefHistory, user: str) -> str:
    """As in "Do you still live in Boston?"."""
    clause = held.clause
    if not clause or not _takes_still(clause):
        return f"Is it still true that {reported(held, user)}?"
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
    said = _spoken(f"{clause.subject} still {adverbs} {verb} {rest}", held, user)
    return _scoped(clause.scope, f"{helper} {said}?")


def ask_outcome(held: BeliefHistory, user: str) -> str:
    """As in "You planned to run a marathon in May 2026. Did it happen?"."""
    clause = parse(dated(held), held.now.subject)
    if clause and (intent := intent_of(clause)):
        person = intent.who.casefold() in (user.casefold(), held.now.subject.casefold())
        was = "were" if clause.verb == "are" else "was"
        meant = inflected(intent.wish, "VBD") if person or intent.wish != "plan" else f"{was} due"
        said = _spoken(f"{intent.who} {meant} to {intent.verb} {without_afterthought(intent.rest)}", held, user)
        return _scoped(intent.scope, f"{said}. Did it happen?")
    if clause and clause.verb in ("is", "are"):
        said = _spoken(f"{clause.subject} {'was' if clause.verb == 'is' else 'were'} {clause.rest}", held, user)
        return _scoped(clause.scope, f"{said}. Did it happen?")
    if clause and clause.is_past:
        said = _spoken(f"{clause.subject} {clause.adverbs} {clause.verb} {clause.rest}", held, user)
        return _scoped(clause.scope, f"{said}. Did it go ahead?")
    return f"In {month(held.said_on)} {_teller(held, user)} {cited(held, user)}. Did it happen?"


def ask_which(one: BeliefHistory, other: BeliefHistory, user: str) -> str:
    first, second = (month(held.said_on) for held in (one, other))
    tellers = _teller(one, user), _teller(other, user)
    again = f"later {tellers[1]}" if first == second else f"in {second} {tellers[1]}"
    absolute = is_absolute(one.now.statement, other.now.statement)
    said = f"in {first} {tellers[0]} {cited(one, user)}, but {again} {cited(other, user)}"
    said = f"About {_scope(other)}: {said}" if _scope(other) else capitalised(said)
    return f"{said}. Which is right{'' if absolute else ', or did it change'}?"


def ask_whether(held: BeliefHistory, user: str) -> str:
    return f"Is it right that {reported(held, user)}?" if held.clause else f"Is this right: “{held.now.statement}”?"


def reported(held: BeliefHistory, user: str) -> str:
    scope = _scope(held)
    said = _spoken(held.now.statement.removeprefix(f"{scope}: ").rstrip("."), held, user)
    return f"in {scope} {said}" if scope else said


def cited(held: BeliefHistory, user: str) -> str:
    """The speaker's own words if they can be understood alone, since a statement may be clumsier than they were."""
    quote = held.quote.strip(" .,;")
    whole = len(held.terms & stems(quote)) >= 0.6 * len(held.terms) and not LEANING.match(quote)
    if quote and (whole or not held.clause):
        return f"“{quote}”"
    statement = held.now.statement.removeprefix(f"{_scope(held)}: ").rstrip(".")
    return f"that {_spoken(statement, held, user)}" if held.clause else f"“{statement}”"


def state_ended(held: BeliefHistory) -> str:
    """What a "no" to "Do you still ...?" means."""
    clause = held.clause
    if not clause or not _takes_still(clause):
        return f"This is no longer true: {held.now.statement.rstrip('.')}"
    rest = TIMELESS.sub("", clause.rest).strip(" ,")
    verb = f"{clause.verb} no longer" if clause.verb in ("is", "are") else f"no longer {clause.verb}"
    return _stated(replace(clause, verb=verb, rest=rest.removeprefix("got ")))


def state_outcome(held: BeliefHistory, happened: bool) -> str:
    clause = parse(dated(held), held.now.subject)
    if not clause or not (intent := intent_of(clause)):
        return f"This {'went' if happened else 'did not go'} ahead: {dated(held).rstrip('.')}"
    verb = inflected(intent.verb, "VBD") if happened else f"did not {intent.verb}"
    return _stated(Clause(intent.scope, intent.who, "", verb, intent.rest))


def dated(held: BeliefHistory) -> str:
    """The statement with the year that was obvious when it was said."""
    window = window_of(held.now.statement, held.said_on)
    if not window:
        return held.now.statement
    # "Last night" became a date too, which is not the plan's.
    return ON_A_DAY.sub(
        lambda day: day[0] if (own := window_of(day[0], held.said_on)) and own.end == window.end else "",
        window.dated(held.now.statement),
    )


def _takes_still(clause: Clause) -> bool:
    if is_negated(f"{clause.adverbs} {clause.verb} {clause.rest.partition(' ')[0]}") or clause.is_past:
        return False
    plain = clause.verb in ("is", "are", "has", "have", "does", "do") and clause.next_word != "been"
    return plain or clause.verb not in {*AUXILIARIES, "wanna", "gonna"}


def _spoken(text: str, held: BeliefHistory, user: str) -> str:
    text = " ".join(text.split())
    if held.now.origin == "summary" and text.startswith(f"{user} ") and not held.names:
        text = re.sub(r"\b(?:his|her)\b(?= \w)", f"{user}'s".replace("\\", r"\\"), text)
    said = to_second_person(text, user, held.quote if held.now.origin == "stated" else "")
    return said if said.startswith(held.now.subject) else uncapitalised(said)


def _teller(held: BeliefHistory, user: str) -> str:
    if held.now.origin in ("summary", "inferred"):
        return "a summary said" if held.now.origin == "summary" else "you agreed"
    speaker = held.claims[-1].speaker if held.claims else user
    return "you said" if speaker == user else f"{speaker} said"


def _scope(held: BeliefHistory) -> str:
    return held.now.subject if held.now.statement.startswith(f"{held.now.subject}: ") else ""


def _scoped(scope: str, text: str) -> str:
    return f"For {scope}, {text}" if scope else capitalised(text)


def _stated(clause: Clause) -> str:
    said = f"{clause.subject} {clause.verb} {clause.rest}".strip()
    return f"{clause.scope}: {said}" if clause.scope else said
