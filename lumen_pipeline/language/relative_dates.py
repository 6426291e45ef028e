"""Replace "yesterday", "next week" and other relative dates with calendar dates."""

import re
from datetime import date

from lumen_pipeline.language.dates import AMBIGUOUS_MONTHS, MONTHS, STEPS, WEEKDAYS, Mention, find_dates

# Every relative date holds one of these, and looking for them is far quicker than parsing.
RELATIVE_WORDS = ("yesterday", "today", "tonight", "tomorrow", "last ", "this ", "next ", " ago")
NEARBY = 60
# A date follows these as it is. After any other word it needs an "on" or an "in": "moved in yesterday".
PREPOSITIONS = {"of", "for", "by", "before", "after", "since", "until", "till", "from", "between", "during"}
PREPOSITIONS |= {"within", "through", "throughout"}
TAKES_A_DATE = re.compile(r"\b(?:starting|spends?|spent|spending|(?:up|prior|compared|forward) to) $", re.IGNORECASE)
CLAUSE_START = re.compile(r"(?:^|[.!?,;:] |\b(?:that|says|said|thinks|feels|because|but|and|so) )$", re.IGNORECASE)
VERB = re.compile(r" (?:is|was|has|will|would|marks)\b")
# "The last week of term" and "my last year at school" are not counted from today.
DETERMINER = re.compile(r"(?:\b(?:my|our|your|his|their|its|every|an?|very)|['’]s) $", re.IGNORECASE)
INEXACT = re.compile(
    r"\b(?:half|and|or|to|over|under|than|least|almost|nearly|(?:twen|thir|for|fif|six|seven|eigh|nine)ty) $",
    re.IGNORECASE,
)
QUOTATION = re.compile(r'"[^"\n]{1,80}"|“[^”\n]{1,80}”|`[^`\n]+`')
CALENDAR_NAME = re.compile(rf"\b(?:{'|'.join(MONTHS + WEEKDAYS)}|Q\d)\b", re.IGNORECASE)
# A capital that opens a sentence says nothing, so what follows must show the title: "Tomorrow Never Dies".
REST_OF_A_TITLE = re.compile(r"(?: [A-Z][a-z]+){2}| (?:is|was|by) [^.]*\b(?:song|album|film|movie|book|novel|show)\b")


def resolve_dates(text: str, today: date, *, ahead: bool = False) -> str:
    """Write each relative date in full. `ahead` says that the text is a plan, so "this Monday" is still to come.

    Names, titles and quotations stay. So do seasons and quarters, whose months depend on where one lives and works.
    """
    lower = text.lower()
    if not any(word in lower for word in RELATIVE_WORDS):
        return text
    quoted = {offset for match in QUOTATION.finditer(text) for offset in range(*match.span())}
    pieces, done, opens_range = [], 0, False
    for mention in find_dates(text):
        closes_range = opens_range and mention.lead in ("and", "to")
        opens_range = mention.lead in ("between", "from")
        before = text[max(mention.core_start - NEARBY, 0) : mention.core_start]
        after = text[mention.end : mention.end + NEARBY]
        words = text[mention.core_start : mention.end]
        if mention.core_start in quoted or _is_name(before, words, after):
            continue
        if mention.year_step:
            pieces += [text[done : mention.core_start], _with_year(mention, words, today)]
        elif _is_relative(mention, before, words, after) and (span := mention.span(today, ahead=ahead)):
            preposition, when = _written(mention, span[0])
            opening = text[mention.start : mention.core_start]
            if mention.ago and (mention.rough or mention.count == "a couple of"):
                opening, when = opening[: len(mention.lead) + 1] if mention.lead else "", f"about {when}"
            if mention.part == "mid":
                opening = f"{mention.lead or 'in'} the middle of "
                preposition = ""
            elif before.lower().endswith(" all "):
                preposition = "of"
            elif closes_range or _stands_bare(mention, preposition, before, after, span[0] > today):
                preposition = ""
            phrase = f"{opening}{preposition} {when}" if preposition else opening + when
            capital = text[mention.start].isupper()
            pieces += [text[done : mention.start], phrase[0].upper() + phrase[1:] if capital else phrase]
        else:
            continue
        done = mention.end
    return "".join(pieces) + text[done:]


def _is_name(before: str, words: str, after: str) -> bool:
    """Return True if the words are part of a name, a title or an identifier: "USA Today", "notes/today.md"."""
    if before.endswith(("-", "–", "/", ".", "#", "@")) or re.match(r"[-/(]|\.\w", after):
        return True
    plain = CALENDAR_NAME.sub(lambda name: name[0].lower(), words)
    if plain == plain.lower():
        return False
    opens_sentence = re.search(r"(?:^|[.!?\n]|^[-*])\s*$", before) and plain[1:] == plain[1:].lower()
    return not opens_sentence or bool(REST_OF_A_TITLE.match(after))


def _is_relative(mention: Mention, before: str, words: str, after: str) -> bool:
    """Return True if the words count from today, and can be replaced without breaking the sentence."""
    if mention.near:
        return not (before.endswith(" ago ") or (mention.article and not mention.near.startswith("day ")))
    if mention.ago:
        return not (mention.step or INEXACT.search(before) or re.match(r" (?:today|yesterday|tomorrow)\b", after))
    if mention.week_step:
        return not (mention.step or mention.article)
    if mention.step in ("", "past", "coming") or mention.article or DETERMINER.search(before):
        return False
    if re.match(r" of\b", after) or (before.endswith("her ") and re.match(r" (?:at|in|as|is|was)\b", after)):
        return False
    if mention.month:
        is_verb = words.endswith(" may") and mention.step == "this" and re.match(r" \w", after)
        return not (is_verb or mention.of_year)
    if mention.weekday:
        return not re.match(rf",? (?:the \d|\d\d?(?:st|nd|rd|th)|(?:\d\d? )?(?:{'|'.join(MONTHS)}))", after)
    # "This past year" is the twelve months up to today.
    return mention.unit == "weekend" or (mention.unit in ("week", "month", "year") and mention.step != "this past")


def _stands_bare(mention: Mention, preposition: str, before: str, after: str, is_future: bool) -> bool:
    """Return True if the date needs no preposition, because it follows one or is a subject or an object."""
    if mention.part:
        return before.lower().endswith(" of ")
    if mention.lead in (*PREPOSITIONS, preposition) or TAKES_A_DATE.search(before):
        return True
    if mention.rough:
        return not mention.ago
    if mention.lead == "to":
        # "Postponed to next week", but "the flat that she is moving to next week".
        return is_future and not before.endswith("ing to ")
    return bool(re.match(r" off\b", after) or (CLAUSE_START.search(before) and VERB.match(after)))


def _with_year(mention: Mention, words: str, today: date) -> str:
    """Resolve "in June last year". In "met June last year" and "had a fall last year", only the year is a time."""
    named = words.rsplit(" ", 2)[0]
    dated = mention.day or mention.part or mention.lead not in ("", "to", "and") or named.endswith(" of")
    doubtful = mention.season or mention.month in AMBIGUOUS_MONTHS
    return f"{named} {'in ' if doubtful and not dated else ''}{today.year + STEPS[mention.year_step]}"


def _written(mention: Mention, start: date) -> tuple[str, str]:
    """Return the date's preposition, and the date written no more exactly than the words were."""
    month = f"{MONTHS[start.month - 1]} {start.year}"
    day = f"{start.day} {month}"
    unit = mention.unit or mention.units or ("month" if mention.month and not mention.day else "day")
    return {
        "day": ("on", day),
        "weekend": ("on", f"the weekend of {day}"),
        "week": ("in", f"the week of {day}"),
        "month": ("in", month),
        "year": ("in", str(start.year)),
    }[unit]
