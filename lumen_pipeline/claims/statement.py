"""Make an edited span a third-person sentence, or refuse it."""

import re
from datetime import date

from lumen_pipeline.claims.edits import apply_edits, is_past, uncapitalised
from lumen_pipeline.claims.person import (
    SECOND_PERSON,
    has_verb,
    name_the_user,
    second_to_first,
    singular_after,
    to_third_person,
)
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.models.tagger import Passage, Span
from lumen_pipeline.settings import DEFAULT_USER

FEWEST_WORDS = 3
MOST_WORDS = 45
DANGLING_START = re.compile(
    r"(?:he|she|it|they|his|her|its|their|them|this|that|these|those|which|who|and|but|or|because)(?:['’]\w+)?\b(?!-)",
    re.IGNORECASE,
)
DANGLING_END = re.compile(r"\b(?:a|an|the|and|but|or|because|my|our|their|is|are|(?:think|believe|reckon) \S+)$")
BARE_RELATIVE = re.compile(
    r"^(?:mum|mom|dad|mother|father|nan|gran|grandma|grandad|grandpa|wife|husband|son|daughter|brother|sister)\b(?!-)",
    re.IGNORECASE,
)
# The tagger's "my" before a name that was typed without its capital: "my Ines is a midwife".
OWNED_NAME = re.compile(r"^my (?=[A-Z][a-z]+(?:['’]s| (?:is|has|was)\b))")
QUOTED = re.compile(r'"[^"]{1,80}"|“[^”]{1,80}”')
# A price or a reading whose subject the tagger took to be the speaker.
PERSON_AS_AMOUNT = re.compile(r"I am (?:[£$€]|\d[\d.,:]*(?:k|ms|s|%|[mgt]b)(?!\w))", re.IGNORECASE)
OWN_SUBJECT = re.compile(r"^I(?: am| have)? (?=[a-z]{3,}['’]s (?:been|got|gone)\b)")
NO_SUBJECT = re.compile(r"^[a-z]{3,}ed(?= (?:an?|the|my|some) )", re.IGNORECASE)


def write_statement(span: Span, passage: Passage, name: str, project: str | None, said_on: date | None) -> str | None:
    """The span as one sentence about `name` or `project`. None if it could not be understood alone."""
    text = _tidy(apply_edits(span, passage))
    # An "I", a "you" or a "today" in the speaker's quotation marks belongs to a title or to someone else's words.
    quotations = [found for found in QUOTED.findall(text) if found in passage.text]
    for number, quotation in enumerate(quotations):
        text = text.replace(quotation, f'"\0{number}"')
    statement = _in_third_person(text, span, passage, name, project, said_on)
    for number, quotation in enumerate(quotations):
        statement = statement and statement.replace(f'"\0{number}"', quotation)
    return statement


def _in_third_person(
    text: str, span: Span, passage: Passage, name: str, project: str | None, said_on: date | None
) -> str | None:
    if passage.role == "user":
        # People do not call themselves "the user". Text planted for an assistant's memory does.
        if re.match(r"(?:the )?user\b", text, re.IGNORECASE) and name_the_user(text, "") != text:
            return None
        text = OWNED_NAME.sub("", text) if span.words[0].inserted.startswith("my") else text
        text = OWN_SUBJECT.sub("the ", text) if span.words[0].inserted else text
        text = BARE_RELATIVE.sub(lambda match: f"my {match[0].lower()}", text)
        text = NO_SUBJECT.sub(lambda match: f"I {match[0].lower()}", text)
        if text.lower().startswith("my ") and not re.search(r"[:\d]", text) and not has_verb(text):
            return None
    if passage.role == "assistant":
        text = second_to_first(text)
    elif SECOND_PERSON.search(text):
        if span.frame != "preference" or not re.match(r"I\b", text, re.IGNORECASE):
            return None
        text = _address_assistant(text)
    if not FEWEST_WORDS <= len(text.split()) + bool(project) <= MOST_WORDS:
        return None
    if DANGLING_START.match(text) or DANGLING_END.search(text) or PERSON_AS_AMOUNT.match(text) or text.endswith("?"):
        return None
    if said_on:
        text = resolve_dates(text, said_on, ahead=span.frame == "plan")
    name = name.lower() if name == DEFAULT_USER else name
    text = to_third_person(name_the_user(text, name) if passage.role == "summary" else text, name, past=is_past(span))
    text = _with_whole_name(text, project) if project else text
    if project and project.casefold() not in text.casefold():
        text = f"{project}: {uncapitalised(text, name)}"
    elif not (project and text.startswith(project)) and re.match(r"[a-z]+(?:'s)?(?: |:)", text):
        text = text[0].upper() + text[1:]
    return f"{text}."


def _with_whole_name(text: str, project: str) -> str:
    """The tagger may copy only the start of a long name."""
    words = project.split()
    for count in range(len(words), 1, -1):
        if text.startswith(start := " ".join(words[:count]) + " "):
            return f"{project} {text.removeprefix(start)}"
    return text


def _address_assistant(text: str) -> str:
    text = re.sub(r"\byour\b", "the assistant's", text, flags=re.IGNORECASE)
    head, *rest = re.split(r"\byou\b(?!['’])", text, flags=re.IGNORECASE)
    for part in rest:
        subject = not re.search(r"\b(?:wants?|need|like|prefer|ask|asked|to|for|with|from) $", head)
        head += singular_after(f"the assistant{part}", 2) if subject else f"the assistant{part}"
    return head


def _tidy(text: str) -> str:
    text = re.sub(r"\*\*|`", "", " ".join(text.split()))
    text = re.sub(r" ?: (?=(?:is|are) )", " ", text)  # a verb was inserted after a label
    text = re.sub(r" ([,;:])(?= |$)", r"\1", text).strip(" ,;:.!-–—")
    if text.count("(") > text.count(")"):
        text += ")"
    elif text.count(")") > text.count("("):
        text = text.replace(")", "", 1)
    return text.replace('"', "") if text.count('"') % 2 else text
