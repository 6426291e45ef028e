"""Recognise a statement that gives a credential away. It errs towards yes, since only a belief is at stake."""

import re

from lumen_pipeline.sources.secrets.prose import NOUNS
from lumen_pipeline.sources.secrets.removal import REPLACEMENT, remove_secrets

# "…is stored in Bitwarden" says where it is, and "…is amazing" may say what it is.
VALUE_AFTER = re.compile(
    r"(?: (?:for|to|on|of|at|in|from) [^.!?]{1,60}?)?(?: (?:is|was|are|were|will be|has been)|:)"
    r" (?!(?:\w+ )?(?:\w+ed|kept|written|not) \w+ |(?:in|on|at|too|not) )\S",
    re.IGNORECASE,
)
VALUE_BEFORE = re.compile(r"\b(?:as|is|was) (?:her|his|their|its|my|the|a|\w+['’]s) (?:[\w-]+ ){0,2}$", re.IGNORECASE)
CHANGED = re.compile(r"\b(?:changed|set|reset|updated)\b", re.IGNORECASE)
ENDS_NOUN = re.compile(r"[.,;]|$| (?:for|on|at|to|everywhere)\b")


def states_credential(statement: str) -> bool:
    """True also if it tells of a secret that was removed: nothing is left to believe."""
    if REPLACEMENT.strip("[]") in statement.lower() or remove_secrets([statement]) != [statement]:
        return True
    return any(_gives_value(statement, noun) for noun in NOUNS.finditer(statement) if noun.lastgroup == "password")


def _gives_value(statement: str, noun: re.Match[str]) -> bool:
    before, after = statement[: noun.start()], statement[noun.end() :]
    named = VALUE_BEFORE.search(before) and ENDS_NOUN.match(after)
    return bool(VALUE_AFTER.match(after) or named or (CHANGED.search(before) and after.startswith(" to ")))
